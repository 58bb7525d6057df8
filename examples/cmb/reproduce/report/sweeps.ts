// What a sweep of a drop rate or a penalty does to coverage.
import {extent, least} from 'd3-array';
import {LEVELS} from '../../scores';
import type {Run} from '../plan';
import type {Results} from '../results';
import {rawCoverage} from './measures';
import {outcomeOf} from './section';
import {coverageError} from './statistics';

export function survey(results: Results, sweep: Run[]) {
  const coverageOf = (run: Run) => rawCoverage(outcomeOf(results, run));
  const missOf = (run: Run) => Math.abs(coverageOf(run) - LEVELS[0]);
  const [low, high] = extent(sweep, coverageOf) as [number, number];
  const near = 2 * coverageError([results.preset.held.test]);
  return {
    low,
    high,
    near,
    missOf,
    /** Whether coverage comes within sampling error of 68.3%, or crosses it. */
    reaches: low - near <= LEVELS[0] && LEVELS[0] <= high + near,
    /** The network left to itself: no penalty, or the least rate. */
    free: least(sweep, ({knob}) => knob)!,
    tuned: least(sweep, missOf)!,
  };
}
