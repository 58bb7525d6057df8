import * as tf from '@tensorflow/tfjs-core';
import {mendGradient, mendKernel} from '../registry';

export function mendCumsum(): void {
  // tf.js transposes the gradient along any axis but the last.
  mendGradient<tf.CumsumAttrs>(tf.Cumsum, (dy, _, {axis, exclusive, reverse}) => ({
    x: () => tf.cumsum(dy, axis, exclusive, !reverse),
  }));
  // WebGPU's shader for a reversed sum holds the length that it first met, and is cached for all.
  mendKernel<tf.CumsumAttrs>(tf.Cumsum, 'webgpu', ({x}, {axis, exclusive, reverse}) =>
    reverse ? tf.reverse(tf.cumsum(tf.reverse(x, axis), axis, exclusive), axis) : undefined,
  );
}
