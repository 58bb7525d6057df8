import {minIndex, range as sequence, sum} from 'd3-array';
import {wrap} from '../../core/parameters';
import type {Range} from '../range';
import {weightedMean} from './weighted';

const BINS = 72;
/** In bins. The kernel's long tails put the emptiest point in the middle of an empty arc. */
const BANDWIDTH = 3;

/** Where the samples are thinnest on the circle: the lower bound, if that is nearly as thin. */
function emptiestPoint(values: number[], weights: number[], bounds: Range): number {
  const cell = (bounds[1] - bounds[0]) / BINS;
  const counts = new Float64Array(BINS);
  values.forEach((value, n) => {
    counts[Math.floor((wrap(value, bounds) - bounds[0]) / cell) % BINS] += weights[n];
  });
  const distance = (a: number, b: number) => Math.min(Math.abs(a - b), BINS - Math.abs(a - b));
  const density = sequence(BINS).map((edge) =>
    sum(counts, (count, k) => count * Math.exp(-distance(edge, k + 0.5) / BANDWIDTH)),
  );
  const edge = minIndex(density);
  return bounds[0] + (density[0] < 1.5 * density[edge] ? 0 : edge * cell);
}

/**
 * The one period in which a periodic parameter's samples lie together. Their mean falls within the
 * bounds, or just under the lower one: an angle of 0 ± 0.1 is not shown as 6.28 ± 0.1.
 *
 * @param near is a value to stay close to instead, such as the mean of an overlaid posterior.
 */
export function periodAround(values: number[], weights: number[], bounds: Range, near?: number) {
  const period = bounds[1] - bounds[0];
  const cut = emptiestPoint(values, weights, bounds);
  const unwrapped = values.map((value) => wrap(value, [cut, cut + period]));
  const mean = weightedMean(unwrapped, weights);
  const deviations = unwrapped.map((value) => Math.abs(value - mean));
  const center = near ?? bounds[0] + period / 2 - weightedMean(deviations, weights) / 2;
  const start = cut + period * Math.round((center - mean) / period);
  return [start, start + period] as Range;
}
