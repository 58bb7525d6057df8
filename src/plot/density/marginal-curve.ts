import {max, range as sequence} from 'd3-array';
import {bin, estimateDensity, shareInside} from './kde';
import type {Marginal} from './marginal';
import {clamp, isPoint, pad, type Range} from '../range';
import type {XY} from '../svg/element';
import {effectiveSampleSize} from './weighted';

const NODES = 300;
const MAX_STEPS = 60;

/** The span, with room for the kernel's tails. */
export function gridOver(span: Range, nodes: number) {
  const [origin, end] = pad(span, 0.1);
  return {origin, cell: (end - origin) / (nodes - 1)};
}

/** The probability of each whole number, as a staircase with a peak of 1. */
function steps({values, weights, span}: Marginal): XY[] {
  const first = Math.floor(span[0]);
  const masses = sequence(first, span[1] + 1).map(() => 0);
  values.forEach((value, n) => {
    const k = Math.round(value) - first;
    if (k >= 0 && k < masses.length) masses[k] += weights[n];
  });
  const peak = max(masses) || 1;
  return masses.flatMap((mass, k) => [-0.5, 0.5].map((dx): XY => [first + k + dx, mass / peak]));
}

/** A parameter's density within its bounds, scaled to a peak of 1. A constant is a vertical line. */
export function marginalCurve(marginal: Marginal): XY[] {
  const {span, bounds, weights, normal} = marginal;
  if (marginal.isInteger && span[1] - span[0] < MAX_STEPS) return steps(marginal);
  if (isPoint(span)) return [0, 1].map((y) => [span[0], y]);
  const {origin, cell} = gridOver(span, NODES);
  const nodes = sequence(NODES).map((k) => origin + k * cell);

  let density: ArrayLike<number>;
  if (normal) {
    density = nodes.map((x) => Math.exp(-0.5 * ((x - normal.mean) / normal.std) ** 2));
  } else {
    const inside = (x: number) => shareInside(Math.min(x - bounds[0], bounds[1] - x) / cell);
    const grid = {width: NODES, height: 1, support: Float64Array.from(nodes, inside)};
    const counts = bin(
      grid,
      (n) => (marginal.values[n] - origin) / cell,
      () => 0,
      weights,
    );
    density = estimateDensity({...grid, counts, size: effectiveSampleSize(weights)});
  }

  // The node just beyond a bound is moved onto it, so that the curve ends there.
  const curve = nodes.flatMap((x, k): XY[] =>
    Math.abs(x - clamp(x, bounds)) < cell ? [[clamp(x, bounds), density[k]]] : [],
  );
  const peak = max(curve, ([, y]) => y) || 1;
  return curve.map(([x, y]) => [x, y / peak]);
}
