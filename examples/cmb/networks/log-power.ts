import * as tf from '@tensorflow/tfjs';

/** Keeps the logarithm finite for a blank map or a dropped filter. */
const FLOOR = 1e-6;

/**
 * The log of each channel's mean square: `[maps, height, width, channels]` to `[maps, channels]`.
 * After a convolution, these are the map's band powers, one for each filter.
 */
export class LogPower extends tf.layers.Layer {
  static className = 'CmbLogPower';

  override computeOutputShape(shape: tf.Shape): tf.Shape {
    return [shape[0], shape[3]];
  }

  override call(inputs: tf.Tensor | tf.Tensor[]): tf.Tensor {
    const [x] = [inputs].flat();
    return tf.tidy(() => tf.log(tf.add(tf.mean(tf.square(x), [1, 2]), FLOOR)));
  }
}

tf.serialization.registerClass(LogPower);
