import {acceptanceOf, DIVERGENT_ABOVE, kick, leapfrog, type Step} from './hamiltonian';

/** A trajectory of fixed length can end where it began; varying the step size breaks the cycle. */
const JITTER = 0.3;

/** Hamiltonian Monte Carlo with a fixed number of leapfrog steps (Neal 2011). */
export function hmcStep(steps: number): Step {
  return function* (state, rng) {
    const stepSize = state.stepSize * (1 + JITTER * (2 * rng.uniform() - 1));
    const start = kick(state, rng);
    let end = start;
    let divergent = false;
    for (let i = 0; i < steps && !divergent; i++) {
      end = yield* leapfrog(end, stepSize, state.factor);
      divergent = !(end.energy - start.energy <= DIVERGENT_ABOVE);
    }
    const acceptance = acceptanceOf(start, end);
    const {point} = rng.uniform() < acceptance ? end : start;
    return {point, acceptance, divergent, hitMaxDepth: false};
  };
}
