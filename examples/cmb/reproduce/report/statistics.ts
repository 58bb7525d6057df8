// Error bars, from the spread between seeds and from the number of maps.
import fQuantile from '@stdlib/stats-base-dists-f-quantile';
import {mean, variance} from 'd3-array';
import {LEVELS} from '../../scores';
import {cell, type Run} from '../plan';
import type {Preset} from '../presets';
import type {Results} from '../results';
import {outcomesOf, type Reading} from './measures';

/** A figure, its standard error, and the degrees of freedom behind that error. */
export interface Estimate {
  value: number;
  error: number;
  degrees: number;
  /** Whether the error was measured on another network's seeds. */
  isBorrowed?: boolean;
}

export const meanOf = (values: number[]): Estimate => ({
  value: mean(values)!,
  error: Math.sqrt((variance(values) ?? Infinity) / values.length),
  degrees: Math.max(1, values.length - 1),
});

/** A single run's figure, with the spread of the seeds of `like`, or else of Flipout on VGG. */
export function single(results: Results, value: number, like: Run, read: Reading): Estimate {
  const own = outcomesOf(results, like);
  const seeds = own.length > 1 ? own : outcomesOf(results, cell('vgg', 'flipout'));
  const {error, degrees} = meanOf(seeds.map(read));
  return {value, error: error * Math.sqrt(seeds.length), degrees, isBorrowed: true};
}

/** The mean over the seeds of a cell or a control. */
export function overSeeds(results: Results, run: Run, read: Reading): Estimate {
  const values = outcomesOf(results, run).map(read);
  return values.length > 1 ? meanOf(values) : single(results, values[0], run, read);
}

/**
 * a − b, by Welch's method. Runs with one seed share their order of maps but not their initial
 * weights, so pairing them would halve the degrees of freedom for little gain.
 */
export function difference(a: Estimate, b: Estimate): Estimate {
  const error = Math.hypot(a.error, b.error);
  const welch = error ** 4 / (a.error ** 4 / a.degrees + b.error ** 4 / b.degrees);
  // Borrowed errors may come from the same seeds, whose degrees do not add.
  const adds = Number.isFinite(welch) && !a.isBorrowed && !b.isBorrowed;
  return {value: a.value - b.value, error, degrees: adds ? welch : Math.min(a.degrees, b.degrees)};
}

/** Half of Student's 95% interval, widened so that it holds for `among` estimates at once. */
export const reachOf = ({error, degrees}: Estimate, among = 1) =>
  error * Math.sqrt(fQuantile(1 - 0.05 / among, 1, degrees));

/** The sampling error of coverage. With a calibration, its maps count too. */
export const coverageError = (maps: number[], level = LEVELS[0]) =>
  Math.hypot(...maps.map((count) => Math.sqrt((level * (1 - level)) / count)));

/** How far calibrated coverage may miss: three standard errors and not two, since many networks must all pass. */
export const allowance = ({held}: Preset, level = LEVELS[0]) =>
  3 * coverageError([held.validation, held.test], level);
