import {normalQuantile} from '../../core/math/special';
import {isPoint, pad, type Range} from '../range';
import {effectiveSampleSize, quantiles, weightedMean} from './weighted';

interface GaussianShape {
  std: number;
  /** With each parameter. */
  correlation: number[];
}

/** One parameter of one posterior. */
export interface Marginal {
  mean: number;
  quantile(p: number): number;
  /** Where nearly all of it lies: ±3.6σ of a Gaussian. A constant gives a point. */
  span: Range;
  /** Its samples. A Gaussian has them only when derived parameters call for them. */
  values: number[];
  gaussian?: GaussianShape;
}

/** Few samples fall short of the tails and get a wide kernel, so they need a wider margin. */
function spanOf(quantile: Marginal['quantile'], count: number): Range {
  const core: Range = [quantile(0.005), quantile(0.995)];
  return isPoint(core) ? [core[0], core[0]] : pad(core, 0.2 + 1 / Math.sqrt(count));
}

export function sampledMarginal(values: number[], weights: number[]): Marginal {
  const quantile = quantiles(values, weights);
  const span = spanOf(quantile, effectiveSampleSize(weights));
  return {mean: weightedMean(values, weights), quantile, span, values};
}

export function gaussianMarginal(
  mean: number,
  gaussian: GaussianShape,
  values: number[],
): Marginal {
  const quantile = (p: number) => mean + gaussian.std * normalQuantile(p);
  return {mean, quantile, span: spanOf(quantile, Infinity), values, gaussian};
}
