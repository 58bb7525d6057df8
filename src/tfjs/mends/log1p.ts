// wasm, WebGL and WebGPU compute log1p(x) as log(1 + x), which is 0 for any x below 6e-8.
import * as tf from '@tensorflow/tfjs-core';
import {runOp} from '../op';
import {mendKernel} from '../registry';

const INACCURATE = ['wasm', 'webgl', 'webgpu'];

/** Here the approximant and log(1 + x) both keep about six digits. */
const NEAR_ZERO = 0.04;

/** Near zero it takes the Padé approximant x·(6 + x) / (6 + 4x). */
function accurateLog1p<T extends tf.Tensor>(x: T): T {
  const near = tf.mul<T>(x, tf.div(tf.add(x, 6), tf.add(tf.mul(x, 4), 6)));
  return tf.where(tf.less(tf.abs(x), NEAR_ZERO), near, tf.log(tf.add<T>(x, 1)));
}

/** log(1 + x), accurate near zero on every backend, whether or not `accelerate()` was called. */
export function log1p<T extends tf.Tensor>(x: T): T {
  if (!INACCURATE.includes(tf.getBackend())) return tf.log1p(x);
  return runOp({x}, () => ({
    value: accurateLog1p(x),
    save: [x],
    gradients: (dy, [x]) => ({x: () => tf.div(dy, tf.add(x, 1))}),
  }));
}

/** log(1 + eˣ). Its gradient at 0 is not softplus's, so the caller supplies that. */
export const softplusValue = <T extends tf.Tensor>(x: T): T =>
  tf.add<T>(tf.relu(x), log1p(tf.exp(tf.neg(tf.abs(x)))));

/** wasm's own log1p stays, since this one would be several times slower there. */
export function mendLog1p(): void {
  for (const backend of ['webgl', 'webgpu']) {
    mendKernel(tf.Log1p, backend, ({x}) => accurateLog1p(x));
    mendKernel(tf.Softplus, backend, ({x}) => softplusValue(x));
  }
}
