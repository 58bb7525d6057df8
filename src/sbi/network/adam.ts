const FIRST_DECAY = 0.9;
const SECOND_DECAY = 0.99;
const EPSILON = 1e-8;
/** A gradient may be this many times as long as recent ones were. */
const CLIP_AT = 2;

/**
 * Ascent by AdamW (Loshchilov and Hutter 2019), with a running average of the weights it visits.
 *
 * The average is far less noisy than the last step, so it is what gets validated and kept.
 */
export class Adam {
  readonly average: Float32Array;
  private readonly first: Float32Array;
  private readonly second: Float32Array;
  private steps = 0;
  private usualNorm = Infinity;

  /** @param memory the number of steps that the average spans. */
  constructor(
    private readonly weights: Float32Array,
    private readonly weightDecay: number,
    private readonly memory: number,
  ) {
    this.average = weights.slice();
    this.first = new Float32Array(weights.length);
    this.second = new Float32Array(weights.length);
  }

  /** A gradient that is not finite is skipped, and one outlier's is shortened. */
  step(gradient: Float32Array, learningRate: number): void {
    const {weights, average, first, second} = this;
    let squares = 0;
    for (let i = 0; i < gradient.length; i++) squares += gradient[i] * gradient[i];
    if (!(squares > 0 && squares < Infinity)) return;
    const norm = Math.min(Math.sqrt(squares), CLIP_AT * this.usualNorm);
    const clip = norm / Math.sqrt(squares);
    this.usualNorm = this.steps++ === 0 ? norm : 0.9 * this.usualNorm + 0.1 * norm;

    const bias = Math.sqrt(1 - SECOND_DECAY ** this.steps) / (1 - FIRST_DECAY ** this.steps);
    const rate = learningRate * bias;
    const shrink = 1 - learningRate * this.weightDecay;
    const share = 1 / Math.min(this.memory, 1 + this.steps / 5);
    for (let i = 0; i < weights.length; i++) {
      const g = clip * gradient[i];
      const m = FIRST_DECAY * first[i] + (1 - FIRST_DECAY) * g;
      const v = SECOND_DECAY * second[i] + (1 - SECOND_DECAY) * g * g;
      const weight = shrink * weights[i] + (rate * m) / (Math.sqrt(v) + EPSILON);
      first[i] = m;
      second[i] = v;
      weights[i] = weight;
      average[i] += share * (weight - average[i]);
    }
  }
}
