import * as tf from '@tensorflow/tfjs-core';
import {poolInfo} from '../geometry';
import {sumMiddle} from '../simd/channels';
import {simdTakes} from '../simd/compute';
import {maxPool, windowsInside} from '../simd/pool';
import type {WasmBackend} from '../simd/workspace';
import {replaceKernel} from '../../tfjs/registry';

/** The stock kernel copies, and every tensor saved for a gradient goes through it. */
function share({x}: Record<string, tf.Tensor>): tf.Tensor | undefined {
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

/** Sends the wasm backend's sums and pooling to the SIMD module, and spares it copies. */
export function replaceWasmElementwise(): void {
  replaceKernel(tf.Identity, 'wasm', share);
  replaceKernel<tf.CastAttrs>(tf.Cast, 'wasm', ({x}, {dtype}) =>
    x.dtype === dtype ? share({x}) : undefined,
  );
  replaceKernel<tf.SumAttrs>(tf.Sum, 'wasm', ({x}, attrs) => reduce(x, attrs, false));
  replaceKernel<tf.MeanAttrs>(tf.Mean, 'wasm', ({x}, attrs) => reduce(x, attrs, true));
  replaceKernel<tf.MaxPoolAttrs>(tf.MaxPool, 'wasm', ({x}, attrs) => {
    const info = poolInfo(x, attrs);
    return windowsInside(info) && simdTakes(x.size, x) ? maxPool(x, info) : undefined;
  });
}
