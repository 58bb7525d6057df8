import * as tf from '@tensorflow/tfjs-core';

/** `tf.split`, whose own gradient throws when there is only one part. */
export function split<T extends tf.Tensor>(x: T, sizes: number[], axis = 0): T[] {
  return sizes.length === 1 ? [x] : tf.split<T>(x, sizes, axis);
}
