import {readTable, type Data} from '../core/data';
import {refuse, show} from '../core/options';
import type {Rng} from '../core/random/rng';
import type {Bound} from '../core/parameters';
import {Bijection} from './bounds';
import {addScaled} from './factor';
import type {Point, Task} from './batching';
import {estimateInitialScales} from './initial-scales';

/** Where a chain stands, and the rough width of the density along each coordinate. */
export interface Start {
  point: Point;
  scales: Float64Array;
}

interface Initial {
  bijection: Bijection;
  /** One per row given, in the unbounded space. */
  positions: Float64Array[];
  /** Whether one vector was given, not a row per chain. */
  isShared: boolean;
}

const JITTER_TRIES = 8;
const MAX_NUMBERS = 1e8;

export function readInitial(where: string, initial: Data, bounds?: readonly Bound[]): Initial {
  const {values, shape} = readTable(where, 'initial', initial);
  if (shape.length > 2) refuse(where, 'the shape of initial', '[D] or [chains, D]', shape);
  const isShared = shape.length === 1;
  const size = shape[shape.length - 1];
  const bijection = new Bijection(where, bounds, size);
  const positions = Array.from({length: values.length / size}, (_, row) => {
    const theta = values.subarray(row * size, (row + 1) * size);
    for (const i of bijection.bounded) {
      const [low, high] = [bijection.low[i], bijection.high[i]];
      if (low < theta[i] && theta[i] < high) continue;
      const name = isShared ? `initial[${i}]` : `initial[${row}][${i}]`;
      refuse(where, name, `strictly inside its bounds, ${low} and ${high}`, theta[i]);
    }
    return bijection.unconstrain(theta);
  });
  return {bijection, positions, isShared};
}

/** Refuses, before any work is done, a result that would not fit in memory. */
export function checkResultSize(where: string, name: string, numbers: number): void {
  if (numbers > MAX_NUMBERS) refuse(where, name, `at most ${MAX_NUMBERS}`, numbers);
}

/** Evaluates the user's starting position, which must have a finite density and gradient. */
export function* evaluateInitial(
  where: string,
  name: string,
  position: Float64Array,
  rng: Rng,
): Task<Start> {
  const point = yield position;
  if (point.value === -Infinity) {
    const i = point.gradient.findIndex((slope) => !Number.isFinite(slope));
    const fault =
      Number.isFinite(point.logDensity) && i >= 0
        ? `the gradient of the log density for parameter ${i} is ${point.gradient[i]}`
        : `the log density is ${point.logDensity}`;
    const theta = Array.from(point.theta, (value) => Number(value.toPrecision(12)));
    throw new Error(
      `${where}: ${fault} at ${name} (${show(theta)}). Start where the density and its gradient ` +
        'are finite, and give bounds for parameters with a limited range.',
    );
  }
  return {point, scales: yield* estimateInitialScales(point, rng)};
}

/** Moves a start by up to two widths: R̂ can only see chains disagree if they begin apart. */
export function* jitter({point, scales}: Start, rng: Rng): Task<Start> {
  for (let i = 0; i < JITTER_TRIES; i++) {
    const offset = scales.map((scale) => scale * (4 * rng.uniform() - 2));
    const moved = yield addScaled(point.position, 0.5 ** i, offset);
    if (moved.value > -Infinity) return {point: moved, scales};
  }
  return {point, scales};
}
