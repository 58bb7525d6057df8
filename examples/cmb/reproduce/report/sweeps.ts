// What a sweep of a drop rate or a penalty does to coverage.
import {extent, least, sort} from 'd3-array';
import {LEVELS} from '../../scores';
import {cell, type Run} from '../plan';
import type {Preset} from '../presets';
import type {Results} from '../results';
import {count, fixed} from './format';
import {rawCoverage} from './measures';
import {outcomeOf} from './section';
import {coverageError, single} from './statistics';

/** How often a run meets each of its training maps. */
export function passesOf(preset: Preset, length: 'table' | 'sweep'): number {
  const {epochs, stepsPerEpoch, batchSize, study} = preset;
  const maps = (length === 'sweep' && study?.sweepMaps) || 0.7 * preset.maps;
  return epochs[length] * (stepsPerEpoch ? (stepsPerEpoch * batchSize) / maps : 1);
}

/** Why a study's sweeps do not pass through the figures of its Table I. */
export function onOverfitting(preset: Preset): string {
  if (!preset.study) return '';
  const [sweep, table] = (['sweep', 'table'] as const).map((of) => fixed(passesOf(preset, of), 1));
  return (
    `The sweeps have one seed, and make ${sweep} passes over ${count(preset.study.sweepMaps)} maps, where Table I makes ${table} over ${count(Math.round(0.7 * preset.maps))}. ` +
    'So they can overfit, and at the same setting they can cover far less than Table I or the paper.'
  );
}

export function survey(results: Results, sweep: Run[]) {
  const coverageOf = (run: Run) => rawCoverage(outcomeOf(results, run));
  const missOf = (run: Run) => Math.abs(coverageOf(run) - LEVELS[0]);
  const [low, high] = extent(sweep, coverageOf) as [number, number];
  const near = 2 * coverageError([results.preset.held.test]);
  const rising = sort(sweep, ({knob}) => knob);
  const [free] = rising;
  const luck = single(results, 0, cell(free.network, free.method), rawCoverage).error;
  const rise = coverageOf(rising.at(-1)!) - coverageOf(free);
  const scaleOf = (run: Run) => outcomeOf(results, run).scale;
  // Far past the crossing a network learns little, and can look calibrated by giving the prior.
  const crossing = rising.findIndex((run) => scaleOf(run) <= 1);
  const candidates = crossing < 0 ? rising : rising.slice(0, crossing + 1);
  return {
    low,
    high,
    /** The share of the free network's gap to 68.3% that the best setting closes. */
    closed: 1 - Math.min(...sweep.map(missOf)) / missOf(free),
    /** Whether the largest setting widens the regions by more than the luck of maps and seeds could. */
    widens: rise >= 2 * Math.hypot(near, 2 * luck),
    /** Whether coverage comes within sampling error of 68.3%, or crosses it. */
    reaches: low - near <= LEVELS[0] && LEVELS[0] <= high + near,
    /** The network left to itself: no penalty, or the least rate. */
    free,
    /** The setting that needs the least calibration, which is judged on the validation maps. */
    tuned: least(candidates, (run) => Math.abs(Math.log(scaleOf(run))))!,
  };
}
