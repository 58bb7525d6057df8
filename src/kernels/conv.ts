import * as tf from '@tensorflow/tfjs-core';

/** How a kernel slides over a channels-last image. */
export interface ConvGeometry {
  strides: [number, number];
  dilations: [number, number];
  padding: 'same' | 'valid';
}

/** x ∗ kernel + bias, differentiable on every backend. */
export function conv2d(
  x: tf.Tensor4D,
  kernel: tf.Tensor4D,
  geometry: ConvGeometry,
  bias?: tf.Tensor,
): tf.Tensor4D {
  const y = tf.conv2d(x, kernel, geometry.strides, geometry.padding, 'NHWC', geometry.dilations);
  return bias ? tf.add(y, bias) : y;
}
