import * as tf from '@tensorflow/tfjs-core';
import * as simd from './simd';

const isSingle = (value: tf.Tensor | number) => typeof value === 'number' || value.size === 1;

/**
 * Σ KL(N(mean, std²) ‖ N(priorMean, priorStd²)), differentiable in every tensor.
 * `priorMean` is a number, a scalar or one value per weight; `priorStd` a number or a scalar.
 */
export function normalKl(
  mean: tf.Tensor,
  std: tf.Tensor,
  priorMean: tf.Tensor | number,
  priorStd: tf.Tensor | number,
): tf.Scalar {
  const alike = tf.util.arraysEqual(mean.shape, std.shape);
  if (alike && isSingle(priorStd) && simd.takes(mean.size, mean, std)) {
    if (isSingle(priorMean)) return simd.normalKl(mean, std, priorMean, priorStd);
    return normalKl(tf.sub(mean, priorMean), std, 0, priorStd);
  }
  const ratio = tf.div(std, priorStd);
  const shift = tf.div(tf.sub(mean, priorMean), priorStd);
  const quadratic = tf.mul(0.5, tf.sub(tf.add(tf.square(ratio), tf.square(shift)), 1));
  return tf.sum(tf.sub(quadratic, tf.log(ratio)));
}
