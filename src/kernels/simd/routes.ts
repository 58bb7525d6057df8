import * as tf from '@tensorflow/tfjs-core';
import {convInfo} from '../../tfjs/conv/geometry';
import type {Route} from '../operation';
import * as ops from '../ops';
import * as simd from '.';

/** Whether the perturbation and the signs are what the mean and `rows` rows call for. */
function isWhole(kernel: ops.FlipoutKernel, rows: number): boolean {
  const {mean, perturbation, inputSigns, outputSigns} = kernel;
  const [inputs, outputs] = mean.shape.slice(-2);
  const signs = inputSigns.length === rows * inputs && outputSigns.length === rows * outputs;
  const alike = tf.util.arraysEqual(perturbation.shape, mean.shape);
  return signs && alike && perturbation.dtype === mean.dtype;
}

export const dense: Route<typeof ops.dense> = {
  takes: (x, kernel, bias) => x.rank === 2 && simd.takesMatMul(x, kernel, {bias}),
  run: simd.dense,
};

export const flipoutDense: Route<typeof ops.flipoutDense> = {
  takes: (x, kernel, bias) =>
    x.rank === 2 && isWhole(kernel, x.shape[0]) && simd.takesMatMul(x, kernel.mean, {bias}),
  run: simd.flipoutDense,
};

export const denseBlock: Route<typeof ops.denseBlock> = {
  takes: (x, kernels, {bias}) => !tf.engine().isTapeOn() && simd.takesMatMul(x, kernels, {bias}),
  run: simd.matMul,
};

export const conv2d: Route<typeof ops.conv2d> = {
  takes: (x, kernel, geometry, bias) =>
    simd.takesConv(convInfo(x, kernel, geometry), x, kernel, bias),
  run: (x, kernel, geometry, bias) => simd.conv2d(x, kernel, convInfo(x, kernel, geometry), bias),
};

export const flipoutConv2d: Route<typeof ops.flipoutConv2d> = {
  takes: (x, kernel, geometry, bias) =>
    isWhole(kernel, x.shape[0]) && conv2d.takes(x, kernel.mean as tf.Tensor4D, geometry, bias),
  run: (x, kernel, geometry, bias) =>
    simd.flipoutConv2d(x, kernel, convInfo(x, kernel.mean, geometry), bias),
};

export const convBlock: Route<typeof ops.convBlock> = {
  takes(x, kernel, geometry, {bias, pool, poolStride = 2}) {
    if (kernel.rank !== 4 || poolStride !== 2 || tf.engine().isTapeOn()) return false;
    const info = convInfo(x, kernel, geometry);
    const poolable = !pool || Math.min(info.outHeight, info.outWidth) >= 2;
    return poolable && simd.takesConv(info, x, kernel, bias);
  },
  run: (x, kernel, geometry, epilogue) =>
    simd.convBlock(x, kernel, convInfo(x, kernel, geometry), epilogue),
};

export const renormalize: Route<typeof ops.renormalize> = {
  takes(x, {gamma, beta, movingMean, movingVariance}) {
    const fits = (t: tf.Tensor) => t.rank === 1 && t.size === x.shape[x.rank - 1];
    return [gamma, beta, movingMean, movingVariance].every(fits) && simd.takes(x.size, x);
  },
  run: simd.renormalize,
};

const isSingle = (value: tf.Tensor | number) => typeof value === 'number' || value.size === 1;

export const normalKl: Route<typeof ops.normalKl> = {
  takes: (mean, std, _, priorStd) =>
    tf.util.arraysEqual(mean.shape, std.shape) &&
    isSingle(priorStd) &&
    simd.takes(mean.size, mean, std),
  run: (mean, std, priorMean, priorStd) =>
    isSingle(priorMean)
      ? simd.normalKl(mean, std, priorMean, priorStd)
      : ops.normalKl(tf.sub(mean, priorMean), std, 0, priorStd),
};

export const softplus: Route<typeof ops.softplus> = {
  takes: (x) => simd.takes(x.size, x),
  run: (x) => simd.softplus(x, 0),
};

export const stdFromRho: Route<typeof ops.stdFromRho> = {
  takes: softplus.takes,
  run: (rho) => simd.softplus(rho, ops.MIN_STD),
};
