import {refuse, show} from '../core/options';
import {Bijection} from '../inference/bounds';
import {LOG_TWO_PI, normalCdf, normalQuantile} from '../core/math/special';
import {mapColumns, rowOf, toRows, zeros64, type Table64} from './data/tables';
import {
  readParameterInfo,
  readBounds,
  wrap,
  type ParameterInfo,
  type Range,
} from '../core/parameters';
import type {Rng} from '../core/random/rng';
import {readPrior, type Prior} from './priors';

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

/** Beyond this size, a value may be whole only because it was rounded to float32. */
const LARGEST_WHOLE = 2 ** 23;

export const isWhole = (value: number) =>
  Number.isInteger(value) && Math.abs(value) < LARGEST_WHOLE;

/** What the simulations say about the parameters. */
interface Simulated extends Pick<ParameterInfo, 'names' | 'integer'> {
  dimensions: number;
  /** How a message states their number, such as 'theta has 3 columns'. */
  source: string;
}

/**
 * Where parameters can lie, and the bijection from ℝᴰ to that box. Between two bounds it is Φ rather
 * than a sigmoid, so that a uniform prior becomes the very Gaussian that an untrained flow describes.
 * A whole number stands for the unit interval around it, so its box is wider by a half at each end.
 */
export class Support {
  readonly parameters: ParameterInfo;
  readonly box: Bijection;
  /** The parameters' own bounds. */
  readonly ranges: Range[];
  /** The same for the periodic parameters, and null for the others. */
  readonly periods: (Range | null)[];
  private readonly intervals: number[];

  constructor(
    where: string,
    info: ParameterInfo,
    readonly dimensions: number,
  ) {
    this.ranges = readBounds(where, info.bounds, dimensions);
    this.parameters = readParameterInfo(where, {...info, bounds: this.ranges}, dimensions);
    this.periods = this.ranges.map((range, j) => (info.periodic?.[j] ? range : null));
    const widened = this.ranges.map(([low, high], j): Range =>
      info.integer?.[j] ? [Math.ceil(low) - 0.5, Math.floor(high) + 0.5] : [low, high],
    );
    const box = (this.box = new Bijection(where, widened, dimensions));
    this.intervals = box.bounded.filter((i) => box.high[i] - box.low[i] < Infinity);
  }

  /**
   * A prior's support. Unless the prior says otherwise, a parameter is whole if the prior draws it
   * whole and `simulated.integer` says that the simulations had it so.
   */
  static of(where: string, prior: Prior, simulated: Simulated): Support {
    const {dimensions, draw, ...info} = readPrior(where, prior);
    const {names, integer, source} = simulated;
    if (dimensions !== simulated.dimensions) {
      throw new Error(`${where}: the prior has ${dimensions} parameters, but ${source}.`);
    }
    if (names && info.names && String(names) !== String(info.names)) {
      refuse(where, "the prior's names", `those of the simulations, ${show(names)}`, info.names);
    }
    const found = draw.map((value, j) => isWhole(value) && !info.periodic?.[j] && !!integer?.[j]);
    info.integer ??= found.includes(true) ? found : undefined;
    return new Support(where, {names, ...info}, dimensions);
  }

  /** Whether θ lies in the box, and is whole where it has to be. */
  contains(theta: ArrayLike<number>): boolean {
    const isAllowed = (whole: boolean, j: number) => !whole || Number.isInteger(theta[j]);
    return this.box.contains(theta) && (this.parameters.integer?.every(isAllowed) ?? true);
  }

  /** The prior's log density at each row. It is −Infinity outside the support, and where it is NaN. */
  logPrior(prior: Prior, theta: Table64): number[] {
    return toRows(theta).map((row) => {
      const value = this.contains(row) ? prior.logProb(row) : -Infinity;
      return value < Infinity ? value : -Infinity;
    });
  }

  /** Brings periodic parameters within their bounds. */
  wrap(theta: Table64): Table64 {
    return mapColumns(theta, this.parameters.periodic, (value, j) => wrap(value, this.ranges[j]));
  }

  /** Spreads whole numbers over their unit intervals. */
  dequantize(theta: Table64, rng: Rng): Table64 {
    return mapColumns(theta, this.parameters.integer, (value) => value + rng.uniform() - 0.5);
  }

  /** The inverse of `dequantize`. */
  round(theta: Table64): Table64 {
    // Adding 0 turns −0 into 0.
    return mapColumns(theta, this.parameters.integer, (value) => Math.round(value) + 0);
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
