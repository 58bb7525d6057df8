// A head made from the public entry alone: Laplace noise, whose tails fall off exponentially.
import * as tf from '@tensorflow/tfjs';
import type {Head} from 'tfjs-bayes';

/** A packed row holds one target's location μ and the logarithm of its scale b. */
const laplaceNoise: Head = {
  dimensions: 1,
  width: 2,
  nll(y, packed) {
    const [location, logScale] = tf.split(packed, 2, 1);
    const distance = tf.mul(tf.abs(tf.sub(y, location)), tf.exp(tf.neg(logScale)));
    return tf.sum(tf.add(distance, tf.add(logScale, Math.LN2)), 1);
  },
  logProb: (row, y) => -Math.abs(y[0] - row[0]) / Math.exp(row[1]) - row[1] - Math.LN2,
  moments: (row) => ({mean: [row[0]], variance: [2 * Math.exp(2 * row[1])]}),
  cdf(row, value) {
    const tail = Math.exp(-Math.abs(value - row[0]) / Math.exp(row[1])) / 2;
    return value < row[0] ? tail : 1 - tail;
  },
  sample: (row, rng) => [row[0] + Math.exp(row[1]) * Math.log(rng.uniform() / rng.uniform())],
};

/** Put it after a layer of two units. The `head` property is what makes it a head layer. */
export class ExponentialTailsHead extends tf.layers.Layer {
  static className = 'ExponentialTailsHead';
  readonly head = laplaceNoise;

  /** The width is left open, or tf.js would refuse targets that are narrower than the output. */
  override computeOutputShape(inputShape: tf.Shape): tf.Shape {
    return [...inputShape.slice(0, -1), null];
  }

  override call(inputs: tf.Tensor | tf.Tensor[]): tf.Tensor {
    return tf.clone([inputs].flat()[0]);
  }
}
