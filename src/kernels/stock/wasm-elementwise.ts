import * as tf from '@tensorflow/tfjs-core';
import {poolInfo} from '../../tfjs/conv/geometry';
import {sumMiddle} from '../simd/channels';
import {simdTakes} from '../simd/compute';
import * as elementwise from '../simd/elementwise';
import * as pool from '../simd/pool';
import type {WasmBackend} from '../simd/workspace';

/** The stock kernel copies, and every tensor saved for a gradient goes through it. */
export function share({x}: Record<string, tf.Tensor>): tf.Tensor | undefined {
  const backend = tf.backend() as WasmBackend;
  // Fused kernels check a bias's rank against the shape that its data was first given.
  if (x.rank === 1 && backend.dataIdMap.get(x.dataId).shape.length !== 1) return undefined;
  backend.incRef(x.dataId);
  return tf.engine().makeTensorFromTensorInfo(x);
}

/** A sum or mean over a run of axes short of the last, which the stock kernels transpose for. */
function reduce(x: tf.Tensor, {axis, keepDims}: tf.SumAttrs, mean: boolean) {
  const axes = [...tf.util.parseAxisParam(axis, x.shape)].sort((a, b) => a - b);
  const [first, end] = [axes[0], axes[0] + axes.length];
  const run = axes.length > 0 && axes.every((value, i) => value === first + i);
  if (!run || end === x.rank || !simdTakes(x.size, x)) return undefined;
  const [before, within, after] = [
    x.shape.slice(0, first),
    x.shape.slice(first, end),
    x.shape.slice(end),
  ];
  const sizes = [before, within, after].map(tf.util.sizeFromShape);
  const shape = [...before, ...(keepDims ? within.map(() => 1) : []), ...after];
  return sumMiddle(x, sizes, shape, mean ? 1 / sizes[1] : 1);
}

type Inputs = Record<string, tf.Tensor>;

export const cast = ({x}: Inputs, {dtype}: tf.CastAttrs) =>
  x.dtype === dtype ? share({x}) : undefined;
export const sum = ({x}: Inputs, attrs: tf.SumAttrs) => reduce(x, attrs, false);
export const mean = ({x}: Inputs, attrs: tf.MeanAttrs) => reduce(x, attrs, true);

const arithmetic =
  (operation: number) =>
  ({a, b}: Inputs) => {
    const shape = tf.backend_util.assertAndGetBroadcastShape(a.shape, b.shape);
    return simdTakes(1, a, b) ? elementwise.binary(operation, a, b, shape) : undefined;
  };
export const add = arithmetic(elementwise.ADD);
export const subtract = arithmetic(elementwise.SUBTRACT);
export const multiply = arithmetic(elementwise.MULTIPLY);
export const divide = arithmetic(elementwise.DIVIDE);

export const leakyRelu = ({x}: Inputs, {alpha}: tf.LeakyReluAttrs) =>
  simdTakes(x.size, x) ? elementwise.leakyRelu(x, alpha) : undefined;

/** ReLU's and leaky ReLU's gradients in one pass, where tf.js takes three. */
export const reluGradient = (dy: tf.Tensor, [x]: tf.Tensor[], attrs?: tf.LeakyReluAttrs) =>
  simdTakes(x.size, x, dy)
    ? {x: () => elementwise.leakyReluGradient(x, dy, attrs?.alpha ?? 0)}
    : undefined;

export function maxPool({x}: Inputs, attrs: tf.MaxPoolAttrs) {
  const info = poolInfo(x, attrs);
  return pool.windowsInside(info) && simdTakes(x.size, x) ? pool.maxPool(x, info) : undefined;
}

export function maxPoolGradient({input, dy}: Inputs, attrs: tf.MaxPoolGradAttrs) {
  const info = poolInfo(input, attrs);
  const takes = pool.windowsInside(info) && simdTakes(input.size, input, dy);
  return takes ? pool.maxPoolGradient(input, dy, info) : undefined;
}
