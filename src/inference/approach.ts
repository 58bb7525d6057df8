import type {Rng} from '../core/random/rng';
import type {Task} from './lockstep';
import {nutsStep} from './nuts-step';
import type {Start} from './start';
import {warmUp, type Warmup} from './warmup';

const ROUND: Warmup = {
  step: nutsStep(5),
  warmup: 30,
  targetAcceptance: 0.8,
  massMatrix: 'diagonal',
};
const MOST_ROUNDS = 30;

/**
 * Finds a place and scales for ADVI to start from, by short NUTS warm-ups. Gradient ascent crawls
 * over a distance of many standard deviations, and the mode can be far from the mass.
 */
export function* approach(start: Start, rng: Rng): Task<Start> {
  // Within the typical set the log density wanders by about √(D/2).
  const noise = 5 + 3 * Math.sqrt(start.scales.length);
  let here = start;
  for (let round = 0, rise = Infinity; round < MOST_ROUNDS && rise > noise; round++) {
    const next = yield* warmUp(here, ROUND, rng, {done: 0});
    rise = next.point.value - here.point.value;
    here = next;
  }
  return here;
}
