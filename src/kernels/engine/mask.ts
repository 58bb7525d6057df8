// Dropout's masks, as one bit for each entry.
import type * as tf from '@tensorflow/tfjs-core';
import type {ConvInfo} from '../../tfjs/conv/geometry';
import type {Geometry} from './convolve';
import {compute, launch} from './launch';

/** The name under which a deferred tensor is offered a mask. */
export const DROPOUT = 'BayesDropout';

export interface Mask {
  dropped: Int32Array;
  /** The factor on the entries that are kept. */
  gain: number;
}

/** Writes to `y`, which may be `x` itself. */
export function applyMask(x: tf.Tensor, {dropped, gain}: Mask, y: tf.Tensor): void {
  launch('mask', [x.size, gain], [x, dropped], [y]);
}

export const masked = (x: tf.Tensor, mask: Mask): tf.Tensor =>
  compute(x.shape, (y) => applyMask(x, mask, y));

/** Copies up to 32 bits into a place that is still zero. */
function copyBits(to: Int32Array, at: number, from: Int32Array, start: number, count: number) {
  const [first, skip, shift] = [start >> 5, start & 31, at & 31];
  const rest = skip + count > 32 ? from[first + 1] << (32 - skip) : 0;
  const bits = ((from[first] >>> skip) | rest) & (-1 >>> (32 - count));
  to[at >> 5] |= bits << shift;
  if (shift + count > 32) to[(at >> 5) + 1] |= bits >>> (32 - shift);
}

/** The part of a whole convolution's mask that falls on the outputs of `beforePool`. */
export function maskBeforePool(mask: Mask, whole: ConvInfo, part: Geometry): Mask {
  const {batchSize, outHeight, outWidth, outChannels: channels, pairStride = 2} = part;
  if (outHeight === whole.outHeight && outWidth === whole.outWidth) return mask;
  const dropped = new Int32Array(Math.ceil((batchSize * outHeight * outWidth * channels) / 32));
  const source = (i: number) => (i >> 1) * pairStride + (i & 1);
  for (let image = 0, at = 0; image < batchSize; image++) {
    for (let row = 0; row < outHeight; row++) {
      const line = (image * whole.outHeight + source(row)) * whole.outWidth;
      for (let column = 0; column < outWidth; column++, at += channels) {
        const start = (line + source(column)) * channels;
        for (let c = 0; c < channels; c += 32)
          copyBits(dropped, at + c, mask.dropped, start + c, Math.min(32, channels - c));
      }
    }
  }
  return {...mask, dropped};
}
