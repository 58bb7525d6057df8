import * as tf from '@tensorflow/tfjs-core';
import {execute, nativeTakes} from '../native/backend';
import {simdTakes} from '../simd/compute';
import {leakyRelu, leakyReluGradient} from '../simd/elementwise';
import {replaceGradient, replaceKernel} from '../../tfjs/registry';

function gradient(dy: tf.Tensor, x: tf.Tensor, alpha: number) {
  if (nativeTakes(x, dy)) return {x: () => execute('LeakyReluGrad', {alpha}, [dy, x])[0]};
  return simdTakes(x.size, x, dy) ? {x: () => leakyReluGradient(x, dy, alpha)} : undefined;
}

/** ReLU's and leaky ReLU's gradients in one pass, where tf.js takes three. */
export function fuseRectifiers(): void {
  replaceKernel<tf.LeakyReluAttrs>(tf.LeakyRelu, 'wasm', ({x}, {alpha}) =>
    simdTakes(x.size, x) ? leakyRelu(x, alpha) : undefined,
  );
  replaceGradient<tf.LeakyReluAttrs>(tf.LeakyRelu, (dy, [x], {alpha}) => gradient(dy, x, alpha));
  replaceGradient(tf.Relu, (dy, [x]) => gradient(dy, x, 0));
}
