import * as tf from '@tensorflow/tfjs-core';
import {runOp} from '../tfjs/op';
import * as simd from './simd';

/** Keeps log σ and its gradient finite however negative ρ is. */
export const MIN_STD = 1e-12;

/** log(1 + eˣ), with a finite value and gradient for every finite x. */
export function softplus<T extends tf.Tensor>(x: T): T {
  if (simd.takes(x.size, x)) return simd.softplus(x, 0);
  return runOp({x}, () => ({
    value: tf.add<T>(tf.relu(x), tf.log1p(tf.exp(tf.neg(tf.abs(x))))),
    save: [x],
    gradients: (dy, [x]) => ({x: () => tf.mul(dy, tf.sigmoid(x))}),
  }));
}

/** σ = softplus(ρ) + MIN_STD. */
export function stdFromRho(rho: tf.Tensor): tf.Tensor {
  if (simd.takes(rho.size, rho)) return simd.softplus(rho, MIN_STD);
  return tf.add(softplus(rho), MIN_STD);
}
