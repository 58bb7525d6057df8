import * as tf from '@tensorflow/tfjs-core';
import {dilatedInputGradient, dilatedKernelGradient} from '../../tfjs/conv/gradients';
import {convInfo, type ConvGeometry} from '../../tfjs/conv/geometry';
import {runOp} from '../../tfjs/op';
import {operation} from '../operation';

export type {ConvGeometry};

function convolve(x: tf.Tensor4D, kernel: tf.Tensor4D, geometry: ConvGeometry): tf.Tensor4D {
  const {strides, padding, dilations} = geometry;
  const forward = () => tf.conv2d(x, kernel, strides, padding, 'NHWC', dilations);
  if (dilations.every((rate) => rate === 1)) return forward();
  const info = convInfo(x, kernel, geometry);
  return runOp({x, kernel}, () => ({
    value: forward(),
    save: [x, kernel],
    gradients: (dy, [x, kernel]) => ({
      x: () => dilatedInputGradient(dy, kernel as tf.Tensor4D, info),
      kernel: () => dilatedKernelGradient(x as tf.Tensor4D, dy, info),
    }),
  }));
}

/** x ∗ kernel + bias, differentiable on every backend. */
export const conv2d = operation(
  (x: tf.Tensor4D, kernel: tf.Tensor4D, geometry: ConvGeometry, bias?: tf.Tensor): tf.Tensor4D => {
    const y = convolve(x, kernel, geometry);
    return bias ? tf.add(y, bias) : y;
  },
);
