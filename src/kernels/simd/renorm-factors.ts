import type {RenormLimits, RenormState} from '../ops/renorm';

type Values = ArrayLike<number>;

const clip = (value: number, low: number, high: number) => Math.min(Math.max(value, low), high);

/**
 * Batch renormalization's arithmetic per channel, for backends whose tensors are in host memory.
 * The output is (x − mean)·scale + shift.
 */
export class RenormFactors {
  readonly r: Float32Array;
  readonly d: Float32Array;
  /** γ·r, the scale of the normalized input. */
  readonly gain: Float32Array;
  readonly scale: Float32Array;
  readonly shift: Float32Array;
  readonly std: Float32Array;

  constructor(
    mean: Float32Array,
    variance: Float32Array,
    state: RenormState,
    limits: RenormLimits,
  ) {
    const [gamma, beta] = [state.gamma.dataSync(), state.beta.dataSync()];
    const [movingMean, movingVariance] = [
      state.movingMean.dataSync(),
      state.movingVariance.dataSync(),
    ];
    const {rMax, dMax} = limits;
    const movingStd = (c: number) => Math.sqrt(movingVariance[c] + state.epsilon);
    this.std = variance.map((value) => Math.sqrt(value + state.epsilon));
    this.r = this.std.map((std, c) => clip(std / movingStd(c), 1 / rMax, rMax));
    this.d = mean.map((value, c) => clip((value - movingMean[c]) / movingStd(c), -dMax, dMax));
    this.gain = this.r.map((r, c) => gamma[c] * r);
    this.scale = this.gain.map((gain, c) => gain / this.std[c]);
    this.shift = this.d.map((d, c) => gamma[c] * d + beta[c]);
  }

  /** γ's gradient, from those of `gain` and `shift`. */
  gammaGradient(dGain: Values, dShift: Values): Float32Array {
    return this.r.map((r, c) => r * dGain[c] + this.d[c] * dShift[c]);
  }
}
