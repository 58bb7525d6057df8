import type {Rng} from '../core/random/rng';
import {acceptanceOf, kick, leapfrog, type State} from './hamiltonian';
import type {Task} from './lockstep';

// Step sizes are in units of the posterior's scales. The limits only keep them finite and positive.
const SMALLEST = 1e-30;
const LARGEST = 100;

// Hoffman and Gelman's γ, t₀ and κ.
const SHRINKAGE = 0.05;
const DELAY = 10;
const FORGETTING = 0.75;

/** The largest power of two, up to 1, at which one leapfrog step is accepted half of the time. */
export function* findStepSize(state: Omit<State, 'stepSize'>, rng: Rng): Task<number> {
  const start = kick({...state, stepSize: 1}, rng);
  let stepSize = 1;
  while (stepSize > SMALLEST) {
    if (acceptanceOf(start, yield* leapfrog(start, stepSize, state.factor)) > 0.5) break;
    stepSize /= 2;
  }
  return stepSize;
}

/** Steers the step size towards a mean acceptance (Hoffman and Gelman 2014, section 3.2). */
export class DualAveraging {
  private count = 0;
  private shortfall = 0;
  private logAverage: number;

  constructor(
    private readonly initial: number,
    private readonly targetAcceptance: number,
  ) {
    this.logAverage = Math.log(initial);
  }

  /** The step size to try next. */
  update(acceptance: number): number {
    this.count++;
    this.shortfall += (this.targetAcceptance - acceptance - this.shortfall) / (this.count + DELAY);
    const wanted =
      10 * this.initial * Math.exp((-Math.sqrt(this.count) * this.shortfall) / SHRINKAGE);
    const stepSize = Math.min(Math.max(wanted, SMALLEST), LARGEST);
    this.logAverage += (Math.log(stepSize) - this.logAverage) * this.count ** -FORGETTING;
    return stepSize;
  }

  /** The step size to sample with. */
  get settled(): number {
    return Math.exp(this.logAverage);
  }
}
