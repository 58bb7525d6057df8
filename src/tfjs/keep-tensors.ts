import * as tf from '@tensorflow/tfjs-core';

/**
 * Runs `make` as `tf.tidy` would, but keeps the tensors that it leaves behind, such as those that a
 * function captures. They are listed for the caller to dispose. If `make` throws, none is kept.
 */
export function keepTensors<T>(make: () => T): {value: T; tensors: tf.Tensor[]} {
  let value!: T;
  const tensors = tf.tidy(() => {
    value = make();
    const made = tf.engine().state.activeScope.track;
    return made.filter((tensor) => !tensor.isDisposed && !tensor.kept).map(tf.keep);
  });
  return {value, tensors};
}
