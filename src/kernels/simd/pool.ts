import type * as tf from '@tensorflow/tfjs-core';
import {coveredSize, type ConvInfo} from '../../tfjs/conv/geometry';
import {compute} from './compute';
import {Frame} from './frame';
import type {Workspace} from './workspace';

/** These kernels take no window that overhangs the image. */
export function windowsInside(info: ConvInfo): boolean {
  const [height, width] = coveredSize(info);
  const unshifted = info.padInfo.top === 0 && info.padInfo.left === 0;
  const any = Math.min(info.outHeight, info.outWidth) > 0;
  return any && unshifted && height <= info.inHeight && width <= info.inWidth;
}

function layout(w: Workspace, info: ConvInfo) {
  const frame = new Frame(w, info);
  const [windows, taps] = [frame.windows(), frame.taps(1)];
  const tables = [
    windows.address,
    windows.length,
    taps.address,
    taps.length,
    info.inChannels,
  ] as const;
  return {frame, tables, pooledBytes: 4 * windows.length * info.inChannels};
}

export function maxPool(x: tf.Tensor, info: ConvInfo): tf.Tensor {
  return compute(info.outShape, (w, y) => {
    const [input, {frame, tables, pooledBytes}] = [w.read(x), layout(w, info)];
    for (let i = 0; i < info.batchSize; i++) {
      w.simd.maxPool(frame.load(input, i), ...tables, y + i * pooledBytes);
    }
  });
}

export function maxPoolGradient(x: tf.Tensor, dy: tf.Tensor, info: ConvInfo): tf.Tensor {
  return compute(x.shape, (w, dx) => {
    const [input, output, {frame, tables, pooledBytes}] = [w.read(x), w.read(dy), layout(w, info)];
    for (let i = 0; i < info.batchSize; i++) {
      frame.accumulate(dx, i, (to) =>
        w.simd.maxPoolGradient(frame.load(input, i), ...tables, output + i * pooledBytes, to),
      );
    }
  });
}
