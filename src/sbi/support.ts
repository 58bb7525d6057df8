import {Bijection} from '../inference/bounds';
import {LOG_TWO_PI, normalCdf, normalQuantile} from '../core/math/special';
import {rowOf, zeros64, type Table64} from './data/tables';
import type {Prior} from './priors';

/** Φ underflows a little beyond this. */
const MAX_PROBIT = 37;
/** Training rows on a bound are moved to this probit, so that they are not wild outliers. */
const PROBIT_OF_BOUND = 6;

function logitFromProbit(probit: number): number {
  const tail = normalCdf(-Math.min(Math.abs(probit), MAX_PROBIT));
  return Math.sign(probit) * Math.log((1 - tail) / tail);
}

function probitFromLogit(logit: number): number {
  const tail = 1 / (1 + Math.exp(Math.abs(logit)));
  return tail === 0 ? Math.sign(logit) * MAX_PROBIT : -Math.sign(logit) * normalQuantile(tail);
}

/**
 * The bijection between ℝᴰ and a prior's box. Between two bounds it is Φ rather than a sigmoid, so
 * that a uniform prior becomes the very Gaussian that an untrained flow describes.
 */
export class Support {
  readonly box: Bijection;
  private readonly intervals: number[];

  constructor(
    where: string,
    bounds: Prior['bounds'],
    readonly dimensions: number,
  ) {
    const box = (this.box = new Bijection(where, bounds, dimensions));
    this.intervals = box.bounded.filter((i) => box.high[i] - box.low[i] < Infinity);
  }

  /** In the form that JSON keeps. */
  get bounds(): [number | null, number | null][] {
    const end = (value: number) => (Number.isFinite(value) ? value : null);
    return Array.from(this.box.low, (low, i) => [end(low), end(this.box.high[i])]);
  }

  /** θ, strictly inside the bounds. */
  constrain(free: Table64): Table64 {
    const theta = zeros64(free.shape[0], free.shape[1]);
    for (let row = 0; row < free.shape[0]; row++) {
      const point = rowOf(free, row).slice();
      for (const i of this.intervals) point[i] = logitFromProbit(point[i]);
      theta.values.set(this.box.constrain(point), row * free.shape[1]);
    }
    return theta;
  }

  unconstrain(theta: Table64): Table64 {
    const free = zeros64(theta.shape[0], theta.shape[1]);
    for (let row = 0; row < theta.shape[0]; row++) {
      const given = rowOf(theta, row);
      const point = this.box.unconstrain(given);
      for (const i of this.intervals) {
        const onBound = given[i] <= this.box.low[i] || given[i] >= this.box.high[i];
        point[i] = onBound ? Math.sign(point[i]) * PROBIT_OF_BOUND : probitFromLogit(point[i]);
      }
      free.values.set(point, row * theta.shape[1]);
    }
    return free;
  }

  /** ln |dθ / d free| for each row. */
  logJacobians(free: Table64): Float64Array {
    const {bounded, low, high} = this.box;
    return new Float64Array(free.shape[0]).map((_, row) =>
      bounded.reduce((total, i) => {
        const [value, width] = [free.values[row * free.shape[1] + i], high[i] - low[i]];
        const term =
          width === Infinity ? value : Math.log(width) - (value * value + LOG_TWO_PI) / 2;
        return total + term;
      }, 0),
    );
  }
}
