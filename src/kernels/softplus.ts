import * as tf from '@tensorflow/tfjs-core';

/** Keeps log σ and its gradient finite however negative ρ is. */
export const MIN_STD = 1e-12;

/** log(1 + eˣ), with a finite value and gradient for every finite x. */
export function softplus<T extends tf.Tensor>(x: T): T {
  const op = tf.customGrad((input, save) => {
    const t = input as tf.Tensor;
    (save as tf.GradSaveFunc)([t]);
    return {
      value: tf.add(tf.relu(t), tf.log1p(tf.exp(tf.neg(tf.abs(t))))),
      gradFunc: (dy: tf.Tensor, [saved]: tf.Tensor[]) => tf.mul(dy, tf.sigmoid(saved)),
    };
  });
  return op(x) as T;
}

/** σ = softplus(ρ) + MIN_STD. */
export function stdFromRho(rho: tf.Tensor): tf.Tensor {
  return tf.add(softplus(rho), MIN_STD);
}
