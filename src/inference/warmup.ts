import type {Progress} from '../core/progress';
import type {Rng} from '../core/random/rng';
import {diagonalFactor} from './factor';
import type {State, Step} from './hamiltonian';
import type {Point, Task} from './lockstep';
import {estimateDenseFactor, estimateScales} from './mass-matrix';
import type {Start} from './start';
import {DualAveraging, findStepSize} from './step-size';

export interface Warmup {
  step: Step;
  warmup: number;
  targetAcceptance: number;
  massMatrix: 'diagonal' | 'dense';
}

const FIRST_WINDOW = 10;
const LAST_SHARE = 0.15;

/**
 * The lengths of the windows of a warm-up. They double, and each ends in a new mass matrix, but
 * for the last, which settles the step size.
 */
export function windowLengths(warmup: number): number[] {
  const last = Math.max(FIRST_WINDOW, Math.round(LAST_SHARE * warmup));
  if (warmup < FIRST_WINDOW + last) return [warmup];
  const lengths = [];
  for (let left = warmup - last, length = FIRST_WINDOW; left > 0; length *= 2) {
    // A remainder too short for the next window joins this one.
    const taken = left < 3 * length ? left : length;
    lengths.push(taken);
    left -= taken;
  }
  return [...lengths, last];
}

/** Carries a chain to the typical set, and tunes its step size and mass matrix on the way. */
export function* warmUp(
  start: Start,
  settings: Warmup,
  rng: Rng,
  progress: Pick<Progress, 'done'>,
): Task<State & Start> {
  let {point, scales} = start;
  let factor = diagonalFactor(scales);
  let window: Point[] = [];
  let stepSize = 1;
  for (const length of windowLengths(settings.warmup)) {
    if (window.length > 0) {
      scales = estimateScales(window, scales);
      // Fewer draws than dimensions say little about correlations.
      const isDense = settings.massMatrix === 'dense' && window.length > scales.length;
      factor = (isDense && estimateDenseFactor(window, scales)) || diagonalFactor(scales);
      window = [];
    }
    stepSize = yield* findStepSize({point, factor}, rng);
    const averaging = new DualAveraging(stepSize, settings.targetAcceptance);
    while (window.length < length) {
      const transition = yield* settings.step({point, stepSize, factor}, rng);
      point = transition.point;
      stepSize = averaging.update(transition.acceptance);
      window.push(point);
      progress.done++;
    }
    stepSize = averaging.settled;
  }
  return {point, stepSize, factor, scales};
}
