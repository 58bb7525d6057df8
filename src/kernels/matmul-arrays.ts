import * as tf from '@tensorflow/tfjs-core';
import * as engine from './engine';

/** The product of row-major [m, k] and [k, n] arrays, each stored the other way if transposed. */
export function matMulArrays(
  a: Float32Array,
  b: Float32Array,
  [m, k, n]: [number, number, number],
  {transposeA = false, transposeB = false} = {},
): Float32Array {
  if (a.length === m * k && b.length === k * n && m * k * n > 0 && engine.isAvailable()) {
    return engine.matMulArrays(a, b, [m, k, n], {transposeA, transposeB});
  }
  return tf.tidy(() => {
    const left = tf.tensor2d(a, transposeA ? [k, m] : [m, k]);
    const right = tf.tensor2d(b, transposeB ? [n, k] : [k, n]);
    return tf.matMul(left, right, transposeA, transposeB).dataSync<'float32'>();
  });
}
