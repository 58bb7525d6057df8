import {dot} from '../core/math/linalg';
import {logSumExp} from '../core/math/special';
import type {Rng} from '../core/random/rng';
import {addScaled} from './factor';
import {acceptanceOf, DIVERGENT_ABOVE, kick, leapfrog} from './hamiltonian';
import type {Phase, State, Step} from './hamiltonian';
import type {Point, Task} from './lockstep';

/** A stretch of trajectory, which grows at its `last` end. */
interface Tree {
  first: Phase;
  last: Phase;
  momentumSum: Float64Array;
  /** ln Σ exp(−energy error) over the stretch. */
  logWeight: number;
  candidate: Point;
}

/** What the subtrees of one transition share and add to. */
interface Trajectory {
  state: State;
  rng: Rng;
  start: Phase;
  leaves: number;
  acceptanceSum: number;
  divergent: boolean;
}

function leaf(phase: Phase, logWeight: number): Tree {
  return {
    first: phase,
    last: phase,
    momentumSum: phase.momentum,
    logWeight,
    candidate: phase.point,
  };
}

function join(old: Tree, added: Tree, candidate: Point): Tree {
  return {
    first: old.first,
    last: added.last,
    momentumSum: addScaled(old.momentumSum, 1, added.momentumSum),
    logWeight: logSumExp([old.logWeight, added.logWeight]),
    candidate,
  };
}

function turns(momentumSum: Float64Array, a: Phase, b: Phase): boolean {
  return !(dot(momentumSum, a.momentum) > 0 && dot(momentumSum, b.momentum) > 0);
}

/** Where the density does not change, flat or below its resolution, no turn would ever come. */
function stalls({point: a}: Phase, {point: b}: Phase): boolean {
  return a.value === b.value && a.gradient.every((slope, i) => slope === b.gradient[i]);
}

/** The generalised U-turn test, on the whole and across the seam, where a full orbit can hide. */
function isFinished(whole: Tree, old: Tree, added: Tree): boolean {
  if (turns(whole.momentumSum, whole.first, whole.last)) return true;
  if (stalls(whole.first, whole.last)) return true;
  if (old.first === old.last) return false;
  return (
    turns(addScaled(old.momentumSum, 1, added.first.momentum), old.first, added.first) ||
    turns(addScaled(added.momentumSum, 1, old.last.momentum), old.last, added.last)
  );
}

/** The 2^depth steps after `from`, or undefined if they diverge or turn back. */
function* grow(path: Trajectory, from: Phase, sign: number, depth: number): Task<Tree | undefined> {
  if (depth === 0) {
    const phase = yield* leapfrog(from, sign * path.state.stepSize, path.state.factor);
    const error = phase.energy - path.start.energy;
    path.leaves++;
    path.acceptanceSum += acceptanceOf(path.start, phase);
    path.divergent = !(error <= DIVERGENT_ABOVE);
    return path.divergent ? undefined : leaf(phase, -error);
  }
  const old = yield* grow(path, from, sign, depth - 1);
  const added = old && (yield* grow(path, old.last, sign, depth - 1));
  if (!old || !added) return undefined;
  const share = 1 / (1 + Math.exp(old.logWeight - added.logWeight));
  const whole = join(old, added, (path.rng.uniform() < share ? added : old).candidate);
  return isFinished(whole, old, added) ? undefined : whole;
}

/** The No-U-Turn sampler (Hoffman and Gelman 2014), in its multinomial form (Betancourt 2017). */
export function nutsStep(maxDepth: number): Step {
  return function* (state, rng) {
    const start = kick(state, rng);
    const path = {state, rng, start, leaves: 0, acceptanceSum: 0, divergent: false};
    let tree = leaf(start, 0);
    let depth = 0;
    for (let sign = 1; depth < maxDepth; depth++) {
      if (rng.uniform() < 0.5) {
        sign = -sign;
        tree = {...tree, first: tree.last, last: tree.first};
      }
      const old = tree;
      const added = yield* grow(path, old.last, sign, depth);
      if (!added) break;
      // Favouring the new half carries the chain further, and is still reversible.
      const moves = rng.uniform() < Math.exp(added.logWeight - old.logWeight);
      tree = join(old, added, (moves ? added : old).candidate);
      if (isFinished(tree, old, added)) break;
    }
    return {
      point: tree.candidate,
      acceptance: path.acceptanceSum / path.leaves,
      divergent: path.divergent,
      hitMaxDepth: depth === maxDepth,
    };
  };
}
