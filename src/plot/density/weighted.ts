import {bisectLeft, cumsum, sum} from 'd3-array';
import {dot} from '../../core/math/linalg';

type Values = readonly number[] | Float64Array;

/** The quantile function of weighted values: each value sits at the middle of its own mass. */
export function quantiles(values: Values, weights: Values): (p: number) => number {
  const order = Uint32Array.from(values.keys())
    .filter((n) => weights[n] > 0)
    .sort((a, b) => values[a] - values[b]);
  const total = sum(weights);
  const masses = Float64Array.from(order, (n) => weights[n] / total);
  const middles = cumsum(masses).map((upTo, k) => upTo - masses[k] / 2);
  return (p) => {
    const k = bisectLeft(middles, p);
    if (k === 0 || k === order.length) return values[order[Math.max(k - 1, 0)]];
    const [below, above] = [values[order[k - 1]], values[order[k]]];
    return below + ((above - below) * (p - middles[k - 1])) / (middles[k] - middles[k - 1]);
  };
}

/** Measured from the first value, so that a constant is returned exactly. */
export function weightedMean(values: readonly number[], weights: readonly number[]): number {
  const offsets = values.map((value) => value - values[0]);
  return values[0] + dot(weights, offsets) / sum(weights);
}

/** Kish's effective number of samples. */
export function effectiveSampleSize(weights: readonly number[]): number {
  return sum(weights) ** 2 / dot(weights, weights);
}
