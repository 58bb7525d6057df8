import * as tf from '@tensorflow/tfjs-core';
import {conv2d, type ConvGeometry} from './conv';
import {dense} from './dense';
import {convInfo} from './geometry';
import * as native from './native';
import * as simd from './simd';

/** Row n sees the kernel `mean + perturbation ∘ (inputSigns[n] outputSigns[n]ᵀ)` (Eq. 17). */
export interface FlipoutKernel {
  mean: tf.Tensor;
  perturbation: tf.Tensor;
  /** ±1, [rows, input channels]. */
  inputSigns: Float32Array;
  /** ±1, [rows, output channels]. */
  outputSigns: Float32Array;
}

function flip<T extends tf.Tensor>(x: T, signs: Float32Array): T {
  const shape = x.shape.map((size, axis) => (axis === 0 || axis === x.rank - 1 ? size : 1));
  return tf.mul(x, tf.tensor(signs, shape));
}

/** Whether the perturbation and the signs are what the mean and `rows` rows call for. */
function isWhole(kernel: FlipoutKernel, rows: number): boolean {
  const {mean, perturbation, inputSigns, outputSigns} = kernel;
  const [inputs, outputs] = mean.shape.slice(-2);
  const signs = inputSigns.length === rows * inputs && outputSigns.length === rows * outputs;
  return (
    signs &&
    perturbation.dtype === mean.dtype &&
    tf.util.arraysEqual(perturbation.shape, mean.shape)
  );
}

export function flipoutDense(x: tf.Tensor2D, kernel: FlipoutKernel, bias?: tf.Tensor): tf.Tensor2D {
  if (x.rank === 2 && isWhole(kernel, x.shape[0]) && simd.takesMatMul(x, kernel.mean, {bias})) {
    return simd.flipoutDense(x, kernel, bias);
  }
  const noise = dense(flip(x, kernel.inputSigns), kernel.perturbation as tf.Tensor2D);
  return tf.add(dense(x, kernel.mean as tf.Tensor2D, bias), flip(noise, kernel.outputSigns));
}

export function flipoutConv2d(
  x: tf.Tensor4D,
  kernel: FlipoutKernel,
  geometry: ConvGeometry,
  bias?: tf.Tensor,
): tf.Tensor4D {
  const info = convInfo(x, kernel.mean, geometry);
  if (isWhole(kernel, x.shape[0]) && simd.takesConv(info, x, kernel.mean, bias)) {
    return simd.flipoutConv2d(x, kernel, info, bias);
  }
  if (native.takesConv(info, x, kernel.mean, bias) && native.hasLargeImages(info)) {
    return native.flipoutByImage(x, kernel, info, bias);
  }
  const noise = conv2d(flip(x, kernel.inputSigns), kernel.perturbation as tf.Tensor4D, geometry);
  const mean = conv2d(x, kernel.mean as tf.Tensor4D, geometry, bias);
  return tf.add(mean, flip(noise, kernel.outputSigns));
}
