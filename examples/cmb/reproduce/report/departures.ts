import {sum} from 'd3-array';
import {drops, planOf} from '../plan';
import {PRESETS, type Preset} from '../presets';
import {isScored, type Results} from '../results';
import {count, fixed, knobOf, list} from './format';
import type {Section} from './section';

/** What follows from `cutOuts`. The recipe's numbers are not in the results, so they are left out. */
// prettier-ignore
const ON_CUT_OUTS = [
  ['the head reads', 'each channel’s mean over the map', 'the flattened map'],
  ['optimizer', 'Muon for the kernels, and Adam with β₂ = 0.99 for the rest', 'Adam with β₂ = 0.999'],
  ['the loss adds', 'a multiple of the squared error', 'no squared error'],
  ['the gradient’s norm is clipped', 'more tightly', 'at 100, in the authors’ code'],
  ['initial weights', 'He’s for the kernels, and zero for the head', 'Glorot’s'],
];

function inputOf({sky}: Preset): string {
  if (sky.cells) return `the log of each map’s 2-D power spectrum, in ${sky.cells}² cells`;
  if (sky.cutOuts) return 'pixels, whitened by a short filter that trims the edges';
  return sky.preprocessing === 'whiten' ? 'whitened pixels' : 'pixels';
}

function scheduleOf({sky, decaySteps}: Preset): string {
  if (sky.cutOuts) return 'a warm-up, a plateau and a linear fall to zero';
  return decaySteps ? 'exponential decay' : 'cosine decay';
}

function describe(preset: Preset): Record<string, string> {
  const {sky, maps, epochs, batchSize, learningRate, initialRho, samples, study} = preset;
  const steps = (length: number) =>
    count(length * (preset.stepsPerEpoch ?? Math.ceil((0.7 * maps) / batchSize)));
  const swept = Object.values(planOf(preset).sweeps).flat();
  const settings = (isRate: boolean) => {
    const runs = swept.filter(({method}) => drops(method) === isRate);
    return list([...new Set(runs.sort((a, b) => a.knob - b.knob).map(knobOf))]);
  };
  return {
    maps: `${count(maps)} of ${sky.size}² pixels and ${sky.field}°`,
    'maps to calibrate on, and to score on': `${count(preset.held.validation)} and ${count(preset.held.test)}`,
    'training maps for Tables II to IV': count(study?.sweepMaps ?? Math.round(0.7 * maps)),
    'the KL is divided by': `${count(Math.round(0.7 * maps))}${study ? ` times the share of maps, even for runs on ${count(study.sweepMaps)}` : ''}`,
    'the networks read': inputOf(preset),
    'steps for Table I': steps(epochs.table),
    'steps for Tables II to IV': steps(epochs.sweep),
    'a run on fewer maps keeps its': preset.stepsPerEpoch ? 'steps' : 'epochs',
    'maps in a step': count(batchSize),
    'learning rate': study
      ? `chosen by pilots for Table I, and ${learningRate} for Tables II to IV`
      : String(learningRate),
    'its schedule': scheduleOf(preset),
    'ρ starts, for Table I, at': fixed(initialRho.table, 0),
    'ρ starts, for Tables II to IV, at': fixed(initialRho.sweep, 0),
    'drop rates': settings(true),
    'penalties on ρ': settings(false),
    'weight draws for Table I': count(samples),
    'weight draws for Tables II to IV': count(study?.sweepSamples ?? samples),
  };
}

export function departures({name, preset, seed, backend, runs}: Results): Section {
  const {sky, study} = preset;
  const [ours, theirs] = [preset, PRESETS.paper].map(describe);
  const outcomes = Object.values(runs).filter(isScored);
  const rows = Object.keys(ours)
    .filter((key) => ours[key] !== theirs[key])
    .map((key) => [key, ours[key], theirs[key]]);
  // A study's runs share their machine, so their times do not add up to a cost.
  const cost = study
    ? `trained on ${backend}`
    : `whose training took ${(sum(outcomes, ({seconds}) => seconds) / 3600).toFixed(1)} hours in all on ${backend}`;
  const field = sky.cutOuts ? 'cut from a wider flat field' : 'flat and periodic';
  const renorm = sky.cutOuts
    ? 'plain batch normalization at first, then frozen statistics, under which training and prediction agree'
    : 'Ioffe’s schedule, scaled to the run’s length';
  const recipe = sky.cutOuts
    ? ' The manual’s page on the CMB example gives the recipe’s numbers.'
    : '';
  return {
    title: 'Departures from the paper',
    text: `This is the preset “${name}” with seed ${seed}: ${outcomes.length} networks, ${cost}.${recipe}`,
    table: [
      ['', 'here', 'the paper'],
      ['the sky', `${field}, from CAMB`, 'cut from a sphere, from CLASS'],
      ...rows,
      ...(sky.cutOuts ? ON_CUT_OUTS : []),
      ['batch renormalization', renorm, 'Ioffe’s schedule, in the authors’ code'],
      [
        'Table I shows',
        study ? `the mean of ${study.seeds} seeds at one setting` : 'one setting',
        'the best of its settings',
      ],
    ],
  };
}
