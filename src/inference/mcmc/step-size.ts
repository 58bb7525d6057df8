import {MIN_STEP_SIZE} from './hamiltonian';

/** Step sizes are in units of the posterior's scales, so this limit only keeps them finite. */
const MAX_STEP_SIZE = 100;

// Hoffman and Gelman's γ, t₀ and κ.
const SHRINKAGE = 0.05;
const DELAY = 10;
const FORGETTING = 0.75;

/** Steers the step size towards a mean acceptance (Hoffman and Gelman 2014, section 3.2). */
export class DualAveraging {
  private count = 0;
  private error = 0;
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
    this.error += (this.targetAcceptance - acceptance - this.error) / (this.count + DELAY);
    const wanted = 10 * this.initial * Math.exp((-Math.sqrt(this.count) * this.error) / SHRINKAGE);
    const stepSize = Math.min(Math.max(wanted, MIN_STEP_SIZE), MAX_STEP_SIZE);
    this.logAverage += (Math.log(stepSize) - this.logAverage) * this.count ** -FORGETTING;
    return stepSize;
  }

  /** The step size to sample with. */
  get average(): number {
    return Math.exp(this.logAverage);
  }
}
