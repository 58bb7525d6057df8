import {show} from '../core/options';
import type {Rng} from '../core/random/rng';
import type {Point, Task} from './batching';
import {addScaled} from './factor';
import {estimateInitialScales} from './initial-scales';
import type {Problem} from './problem';

/** Where a chain stands, and the rough width of the density along each coordinate. */
export interface Start {
  point: Point;
  scales: Float64Array;
}

const JITTER_TRIES = 8;

/** Evaluates a chain's row of `initial`, which must have a finite density and gradient. */
export function* evaluateInitial(problem: Problem, chain: number, rng: Rng): Task<Start> {
  const {where, positions, isShared} = problem;
  const point = yield positions[isShared ? 0 : chain];
  if (point.value === -Infinity) {
    const i = point.gradient.findIndex((slope) => !Number.isFinite(slope));
    const fault =
      Number.isFinite(point.logDensity) && i >= 0
        ? `the gradient of the log density for ${problem.nameOf(i)} is ${point.gradient[i]}`
        : `the log density is ${point.logDensity}`;
    const name = isShared ? 'initial' : `initial[${chain}]`;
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
