import * as tf from '@tensorflow/tfjs-core';
import {conv2d, type ConvGeometry} from './conv';
import {operation} from '../operation';

/** What follows a product in one pass. Nothing here needs a gradient. */
export interface Epilogue {
  bias?: tf.Tensor;
  /** Leaky ReLU's slope below zero, in [0, 1]: 0 is ReLU and 1 is no activation. */
  slope: number;
}

const activate = <T extends tf.Tensor>(y: T, slope: number): T =>
  slope === 1 ? y : tf.leakyRelu(y, slope);

/** Convolution, bias, leaky ReLU and, with `pool`, a 2×2 valid max-pool of stride 2. */
export const convBlock = operation(
  (
    x: tf.Tensor4D,
    kernel: tf.Tensor4D,
    geometry: ConvGeometry,
    {bias, slope, pool}: Epilogue & {pool: boolean},
  ): tf.Tensor4D => {
    const y = conv2d(x, kernel, geometry, bias);
    return activate(pool ? tf.maxPool(y, 2, 2, 'valid') : y, slope);
  },
);

/** [draws, rows, in] · [draws, in, out], then a bias of [out] and leaky ReLU. */
export const denseBlock = operation(
  (x: tf.Tensor3D, kernels: tf.Tensor3D, {bias, slope}: Epilogue): tf.Tensor3D => {
    const y = tf.matMul<tf.Tensor3D>(x, kernels);
    return activate(bias ? tf.add<tf.Tensor3D>(y, bias) : y, slope);
  },
);
