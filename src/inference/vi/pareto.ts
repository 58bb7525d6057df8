import {range} from 'd3-array';
import {dot} from '../../core/math/linalg';
import {logSumExp, softmax} from '../../core/math/special';
import {average, sorted} from '../../core/math/statistics';

// Both diagnostics read the log importance ratios ln p − ln q at some hundreds of draws from q.

/** Below this KL divergence the ratios barely vary, and the shape of their tail means nothing. */
const NEGLIGIBLE = 0.03;

/** KL(q ‖ p) in nats: ln E[p/q] − E[ln p/q]. It falls short where q misses a part of p. */
export function estimateKl(logRatios: number[]): number {
  const finite = logRatios.filter(Number.isFinite);
  return logSumExp(finite) - Math.log(finite.length) - average(finite);
}

/** The shape of a generalised Pareto distribution for ascending values (Zhang and Stephens 2009). */
function fitShape(values: Float64Array): number {
  const {length} = values;
  const shapeAt = (b: number) => average(values.map((value) => Math.log1p(-b * value)));
  const quartile = values[Math.floor(length / 4 + 0.5) - 1];
  const size = 30 + Math.floor(Math.sqrt(length));
  const grid = range(size).map(
    (j) => 1 / values[length - 1] + (1 - Math.sqrt(size / (j + 0.5))) / (3 * quartile),
  );
  const profile = grid.map((b) => length * (Math.log(-b / shapeAt(b)) - shapeAt(b) - 1));
  // A prior worth ten values pulls the estimate towards 0.5.
  return (length * shapeAt(dot(softmax(profile), grid)) + 5) / (length + 10);
}

/**
 * Pareto k̂, the weight of the tail of the importance ratios p/q (Vehtari et al. 2024). Above 0.7, q
 * misses an important part of p (Yao et al. 2018). It is 0 if q is all but exact.
 */
export function paretoK(logRatios: number[]): number {
  if (!(estimateKl(logRatios) > NEGLIGIBLE)) return 0;
  const count = Math.ceil(Math.min(logRatios.length / 5, 3 * Math.sqrt(logRatios.length)));
  const tail = sorted(logRatios).slice(-count - 1);
  const [cutoff, largest] = [tail[0], tail[count]];
  // The floor keeps the ratios apart from zero when one draw outweighs the rest beyond float64.
  const ratio = (value: number) => Math.exp(Math.max(value - largest, -600));
  const above = tail.filter((value) => value > cutoff);
  if (above.length < 5) return 0;
  return fitShape(above.map((value) => ratio(value) * -Math.expm1(cutoff - value)));
}
