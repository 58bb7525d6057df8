import {dot} from '../core/math/linalg';
import type {Rng} from '../core/random/rng';
import {addScaled, type Factor} from './factor';
import type {Point, Task} from './lockstep';

/** An energy error beyond which the integrator has left the true trajectory, as in Stan. */
export const DIVERGENT_ABOVE = 1000;

/** All that a chain carries from one transition to the next. */
export interface State {
  point: Point;
  stepSize: number;
  /** The square root of the inverse mass matrix. */
  factor: Factor;
}

interface Transition {
  point: Point;
  /** The Metropolis acceptance probability, averaged over the candidates. */
  acceptance: number;
  divergent: boolean;
  hitMaxDepth: boolean;
}

/** One move of a Markov chain that leaves the target invariant. */
export type Step = (state: State, rng: Rng) => Task<Transition>;

/** A point of phase space. Momentum and force are whitened, so the mass matrix is the identity. */
export interface Phase {
  point: Point;
  momentum: Float64Array;
  force: Float64Array;
  /** Infinite where the density is not finite. */
  energy: number;
}

function phaseOf(point: Point, momentum: Float64Array, force: Float64Array): Phase {
  const energy = 0.5 * dot(momentum, momentum) - point.value;
  return {point, momentum, force, energy: Number.isNaN(energy) ? Infinity : energy};
}

/** Gives the chain's point a fresh momentum. */
export function kick({point, factor}: State, rng: Rng): Phase {
  const momentum = point.position.map(() => rng.normal());
  return phaseOf(point, momentum, factor.transposedTimes(point.gradient));
}

/** One leapfrog step; backwards in time when `stepSize` is negative. */
export function* leapfrog(from: Phase, stepSize: number, factor: Factor): Task<Phase> {
  const halfway = addScaled(from.momentum, stepSize / 2, from.force);
  const point = yield addScaled(from.point.position, stepSize, factor.times(halfway));
  const force = factor.transposedTimes(point.gradient);
  return phaseOf(point, addScaled(halfway, stepSize / 2, force), force);
}

/** The Metropolis probability of moving between two phases. */
export function acceptanceOf(from: Phase, to: Phase): number {
  return to.energy === Infinity ? 0 : Math.min(1, Math.exp(from.energy - to.energy));
}
