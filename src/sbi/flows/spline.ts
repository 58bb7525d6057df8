import type {Transform} from './transform';

/** The spline spans ±BOUND, and is the identity beyond. */
const BOUND = 4;
/** The share of the span that is dealt out equally, so that no bin closes. */
const RESERVE = 0.01;

/** exp(asinh(raw)): positive, 1 at 0, and much cheaper than an exponential. */
function positive(raw: number): number {
  return raw + Math.sqrt(raw * raw + 1);
}

/** The derivative of ln `positive`, from its value. */
function logRate(value: number): number {
  return (2 * value) / (value * value + 1);
}

/** The bins along one axis, and the one in use. */
class Axis {
  start = 0;
  length = 0;
  private readonly shares: Float64Array;
  private readonly floor: number;
  private total = 0;
  private scale = 0;

  constructor(private readonly bins: number) {
    this.shares = new Float64Array(bins);
    this.floor = (2 * BOUND * RESERVE) / bins;
  }

  read(parameters: Float32Array, at: number): void {
    let total = 0;
    for (let j = 0; j < this.bins; j++) total += this.shares[j] = positive(parameters[at + j]);
    this.total = total;
    this.scale = (2 * BOUND * (1 - RESERVE)) / total;
  }

  /** Selects the bin that holds `value`, or bin `last` if that comes first, and returns it. */
  select(value: number, last: number): number {
    let start = -BOUND;
    for (let bin = 0; ; bin++) {
      const length = this.floor + this.scale * this.shares[bin];
      if (bin === last || value < start + length) {
        this.start = start;
        this.length = length;
        return bin;
      }
      start += length;
    }
  }

  backward(bin: number, byStart: number, byLength: number, gradient: Float32Array, at: number) {
    const {shares, scale} = this;
    const before = (this.start + BOUND - bin * this.floor) / scale;
    const mean = (byStart * before + byLength * shares[bin]) / this.total;
    for (let j = 0; j < this.bins; j++) {
      let own = j < bin ? byStart : 0;
      if (j === bin) own = byLength;
      gradient[at + j] = scale * (own - mean) * shares[j] * logRate(shares[j]);
    }
  }
}

/**
 * The monotonic rational-quadratic spline of Durkan et al. (2019), "Neural spline flows".
 * Its parameters are the bins' widths, their heights, and the slopes at the inner knots.
 */
export class Spline implements Transform {
  readonly size: number;
  logSlope = 0;
  private readonly x: Axis;
  private readonly y: Axis;
  private left = 1;
  private right = 1;

  constructor(private readonly bins: number) {
    this.size = 3 * bins - 1;
    this.x = new Axis(bins);
    this.y = new Axis(bins);
  }

  /** Selects the bin that holds `value` on `axis`, and the slopes at its ends. */
  private locate(axis: Axis, value: number, parameters: Float32Array, at: number): number {
    const {bins, x, y} = this;
    x.read(parameters, at);
    y.read(parameters, at + bins);
    const bin = axis.select(value, bins - 1);
    (axis === x ? y : x).select(Infinity, bin);
    this.left = bin === 0 ? 1 : positive(parameters[at + 2 * bins + bin - 1]);
    this.right = bin === bins - 1 ? 1 : positive(parameters[at + 2 * bins + bin]);
    return bin;
  }

  forward(value: number, parameters: Float32Array, at: number): number {
    this.logSlope = 0;
    if (!(Math.abs(value) < BOUND)) return value;
    this.locate(this.x, value, parameters, at);
    const {x, y, left, right} = this;
    const s = y.length / x.length;
    const xi = (value - x.start) / x.length;
    const t = xi * (1 - xi);
    const denominator = s + (left + right - 2 * s) * t;
    const q = right * xi * xi + 2 * s * t + left * (1 - xi) * (1 - xi);
    this.logSlope = Math.log((s * s * q) / (denominator * denominator));
    return y.start + (y.length * (s * xi * xi + left * t)) / denominator;
  }

  inverse(value: number, parameters: Float32Array, at: number): number {
    if (!(Math.abs(value) < BOUND)) return value;
    this.locate(this.y, value, parameters, at);
    const {x, y, left, right} = this;
    const s = y.length / x.length;
    const eta = (value - y.start) / y.length;
    const b = left - eta * (left + right - 2 * s);
    const discriminant = Math.max(0, b * b + 4 * (s - b) * s * eta);
    return x.start + (x.length * 2 * s * eta) / (b + Math.sqrt(discriminant));
  }

  backward(value: number, parameters: Float32Array, at: number, byY: number, out: Float32Array) {
    const {bins, x, y} = this;
    for (let j = 0; j < this.size; j++) out[at + j] = 0;
    if (!(Math.abs(value) < BOUND)) return byY;
    const bin = this.locate(x, value, parameters, at);
    const {left, right} = this;
    const s = y.length / x.length;
    const xi = (value - x.start) / x.length;
    const rest = 1 - xi;
    const t = xi * rest;
    const bend = left + right - 2 * s;
    const denominator = s + bend * t;
    const ratio = (s * xi * xi + left * t) / denominator;

    // The output is y.start + y.length · ratio, and the slope is s² q / denominator².
    const byNumerator = (byY * y.length) / denominator;
    const byDenominator = -byNumerator * ratio - 2 / denominator;
    const byQ = 1 / (right * xi * xi + 2 * s * t + left * rest * rest);
    const byS = byNumerator * xi * xi + byDenominator * (1 - 2 * t) + 2 * byQ * t + 2 / s;
    const byT = byNumerator * left + byDenominator * bend + 2 * byQ * s;
    const byXi =
      2 * byNumerator * s * xi + 2 * byQ * (right * xi - left * rest) + byT * (rest - xi);
    const byValue = byXi / x.length;

    x.backward(bin, -byValue, -(byS * s) / x.length - byValue * xi, out, at);
    y.backward(bin, byY, byY * ratio + byS / x.length, out, at + bins);
    const byLeft = (byNumerator + byDenominator) * t + byQ * rest * rest;
    const byRight = byDenominator * t + byQ * xi * xi;
    if (bin > 0) out[at + 2 * bins + bin - 1] = byLeft * left * logRate(left);
    if (bin < bins - 1) out[at + 2 * bins + bin] = byRight * right * logRate(right);
    return byValue;
  }
}
