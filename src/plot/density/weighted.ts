import {bisectLeft, maxIndex, sum} from 'd3-array';
import {dot} from '../../core/math/linalg';

type Values = readonly number[] | Float64Array;

/** The largest mass of which every one is a whole multiple, by Euclid's algorithm. */
function commonUnit(masses: number[], rounding: number): number {
  const divisor = (a: number, b: number): number => (b < rounding ? a : divisor(b, a % b));
  return masses.reduce((unit, mass) => Math.max(divisor(mass, unit), rounding));
}

/**
 * The quantile function of weighted values. It is that of the shortest list in which the values
 * repeat in these proportions, each entry sitting at the middle of its own share. So weights on any
 * scale give the same quantiles as repeated rows do.
 */
export function quantiles(values: Values, weights: Values): (p: number) => number {
  const order = Uint32Array.from(values.keys())
    .filter((n) => weights[n] > 0)
    .sort((a, b) => values[a] - values[b]);
  const [distinct, masses]: number[][] = [[], []];
  for (const n of order) {
    if (values[n] !== distinct.at(-1)) masses[distinct.push(values[n]) - 1] = 0;
    masses[masses.length - 1] += weights[n];
  }
  let total = 0;
  const cumulative = masses.map((mass) => (total += mass));
  const unit = commonUnit(masses, 1e-10 * total);
  return (p) => {
    const k = Math.min(bisectLeft(cumulative, p * total - unit / 2), distinct.length - 1);
    const share = (p * total - cumulative[k]) / unit + 0.5;
    if (share <= 0 || k === distinct.length - 1) return distinct[k];
    return distinct[k] + share * (distinct[k + 1] - distinct[k]);
  };
}

/** Measured from one of the values, so that a constant is returned exactly. */
export function weightedMean(values: readonly number[], weights: readonly number[]): number {
  const origin = values[maxIndex(weights)];
  return origin + sum(values, (value, n) => weights[n] * (value - origin)) / sum(weights);
}

/** Kish's effective number of samples. */
export function effectiveSampleSize(weights: readonly number[]): number {
  return sum(weights) ** 2 / dot(weights, weights);
}
