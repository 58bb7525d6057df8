// What a sweep of a drop rate or a penalty does to coverage.
import {extent, greatest, least} from 'd3-array';
import {LEVELS} from '../../scores';
import {cell, type Run} from '../plan';
import type {Results} from '../results';
import {rawCoverage} from './measures';
import {outcomeOf} from './section';
import {coverageError, single} from './statistics';

export function survey(results: Results, sweep: Run[]) {
  const coverageOf = (run: Run) => rawCoverage(outcomeOf(results, run));
  const missOf = (run: Run) => Math.abs(coverageOf(run) - LEVELS[0]);
  const [low, high] = extent(sweep, coverageOf) as [number, number];
  const near = 2 * coverageError([results.preset.held.test]);
  const free = least(sweep, ({knob}) => knob)!;
  const luck = single(results, 0, cell(free.network, free.method), rawCoverage).error;
  const rise = coverageOf(greatest(sweep, ({knob}) => knob)!) - coverageOf(free);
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
    tuned: least(sweep, (run) => Math.abs(Math.log(outcomeOf(results, run).scale)))!,
  };
}
