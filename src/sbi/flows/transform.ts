/**
 * An increasing function of one variable, whose `size` parameters start at `parameters[at]`.
 * With all of them zero it is the identity.
 */
export interface Transform {
  readonly size: number;
  /** ln dy/dx at the latest call of `forward`. */
  readonly logSlope: number;
  forward(x: number, parameters: Float32Array, at: number): number;
  inverse(y: number, parameters: Float32Array, at: number): number;
  /**
   * Differentiates byY · y + ln dy/dx. It returns the derivative by x, and writes those by the
   * parameters to the same places in `gradient`.
   */
  backward(
    x: number,
    parameters: Float32Array,
    at: number,
    byY: number,
    gradient: Float32Array,
  ): number;
}

/** One step may stretch by e to this power at most, so that a stray row cannot overflow. */
const MAX_LOG_SCALE = 3;

const softness = (raw: number) => 1 / Math.sqrt(1 + (raw / MAX_LOG_SCALE) ** 2);

/** y = (x − shift) · scale, the step of a masked autoregressive flow, then `after` if given. */
export class Affine implements Transform {
  readonly size: number;
  logSlope = 0;

  constructor(private readonly after?: Transform) {
    this.size = 2 + (after?.size ?? 0);
  }

  forward(x: number, parameters: Float32Array, at: number): number {
    this.logSlope = parameters[at + 1] * softness(parameters[at + 1]);
    const scaled = (x - parameters[at]) * Math.exp(this.logSlope);
    if (!this.after) return scaled;
    const y = this.after.forward(scaled, parameters, at + 2);
    this.logSlope += this.after.logSlope;
    return y;
  }

  inverse(y: number, parameters: Float32Array, at: number): number {
    const scaled = this.after ? this.after.inverse(y, parameters, at + 2) : y;
    return parameters[at] + scaled * Math.exp(-parameters[at + 1] * softness(parameters[at + 1]));
  }

  backward(x: number, parameters: Float32Array, at: number, byY: number, gradient: Float32Array) {
    const soft = softness(parameters[at + 1]);
    const scale = Math.exp(parameters[at + 1] * soft);
    const scaled = (x - parameters[at]) * scale;
    const byScaled = this.after?.backward(scaled, parameters, at + 2, byY, gradient) ?? byY;
    gradient[at] = -byScaled * scale;
    gradient[at + 1] = (byScaled * scaled + 1) * soft * soft * soft;
    return byScaled * scale;
  }
}
