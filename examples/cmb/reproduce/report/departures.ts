import {sum} from 'd3-array';
import {PRESETS, type Preset} from '../presets';
import type {Results} from '../results';
import {fixed, type Section} from './section';

const count = (value: number) => value.toLocaleString('en-US');

function describe(preset: Preset): Record<string, string> {
  const {sky, maps, epochs, batchSize, learningRate, decaySteps, initialRho, samples} = preset;
  const steps = (length: number) =>
    count(length * (preset.stepsPerEpoch ?? Math.ceil((0.7 * maps) / batchSize)));
  return {
    maps: `${count(maps)} of ${sky.size}² pixels and ${sky.field}°`,
    'maps to calibrate on, and to score on': `${count(preset.held.validation)} and ${count(preset.held.test)}`,
    'the networks read': sky.cells
      ? `the log of each map’s 2-D power spectrum, in ${sky.cells}² cells`
      : 'pixels',
    'steps for Table I': steps(epochs.table),
    'steps for the other runs': steps(epochs.sweep),
    'a run on fewer maps keeps its': preset.stepsPerEpoch ? 'steps' : 'epochs',
    'maps in a step': count(batchSize),
    'learning rate': `${learningRate}, with ${decaySteps ? 'exponential' : 'cosine'} decay`,
    'ρ starts, for Table I, at': fixed(initialRho.table, 0),
    'ρ starts, for the other runs, at': fixed(initialRho.sweep, 0),
    'weight draws': count(samples),
  };
}

export function departures({name, preset, seed, backend, runs}: Results): Section {
  const [ours, theirs] = [preset, PRESETS.paper].map(describe);
  const outcomes = Object.values(runs);
  const rows = Object.keys(ours)
    .filter((key) => ours[key] !== theirs[key])
    .map((key) => [key, ours[key], theirs[key]]);
  return {
    title: 'Departures from the paper',
    text:
      `This is the preset “${name}” with seed ${seed}: ${outcomes.length} networks, whose training took ` +
      `${(sum(outcomes, ({seconds}) => seconds) / 3600).toFixed(1)} hours in all on ${backend}. In the tables, the paper’s figures are in brackets. ` +
      'Parameters are scaled to [−1, 1], MSE is summed over the three, NLL has its 2π term, and coverage is in percent.',
    table: [
      ['', 'here', 'the paper'],
      ['the sky', 'flat and periodic, from CAMB', 'cut from a sphere, from CLASS'],
      ...rows,
    ],
  };
}
