import * as tf from '@tensorflow/tfjs-core';

/**
 * `tf.valueAndGrad` for a user's function. tf.js frees the tensors that it saves for the backward
 * pass only in that pass, so it leaks them when `f` throws or does not depend on `x`. Here the pass
 * always runs, and `grad` is undefined where there is none. Call it inside a `tf.tidy`.
 */
export function valueAndGradient<T extends tf.Tensor>(f: (x: T) => tf.Tensor, x: T) {
  const errors: unknown[] = [];
  const guarded = () => {
    try {
      return f(x);
    } catch (error) {
      errors.push(error);
      return tf.scalar(0);
    }
  };
  const {value, grads} = tf.engine().gradients(guarded, [x], undefined, true);
  if (errors.length > 0) throw errors[0];
  return {value, grad: grads.at(0)};
}
