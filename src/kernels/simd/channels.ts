import type * as tf from '@tensorflow/tfjs-core';
import {compute} from './compute';
import type {Workspace} from './workspace';

/** A [rows, channels] matrix, and a value for each channel to take from it. */
type Centred = [matrix: number, centre: number];

/** Prepares to find Σa and Σab for each channel. The results last until the next allocation. */
export function planChannelSums(w: Workspace, rows: number, channels: number) {
  const room = 4 * Math.ceil(channels / 4);
  const address = w.scratch(4 * room);
  return (a: Centred, b = a): {sums: Float64Array; dots: Float64Array} => {
    const both = w.doubles(address, 2 * room).fill(0);
    w.simd.channelSums(...a, ...b, rows, channels, address, address + 8 * room);
    return {sums: both.subarray(0, channels), dots: both.subarray(room, room + channels)};
  };
}

/** Views x as [outer, rows, inner], and gives `factor` times its sum over the middle axis. */
export function sumMiddle(
  x: tf.Tensor,
  [outer, rows, inner]: number[],
  shape: number[],
  factor = 1,
): tf.Tensor {
  return compute(shape, (w, to) => {
    const [from, zeros, sum] = [w.read(x), w.zeros(inner), planChannelSums(w, rows, inner)];
    const totals = w.floats(to, outer * inner);
    for (let i = 0; i < outer; i++) {
      const {sums} = sum([from + 4 * i * rows * inner, zeros]);
      for (let j = 0; j < inner; j++) totals[i * inner + j] = sums[j] * factor;
    }
  });
}

/** The sum over every axis but the last. */
export function biasGradient(dy: tf.Tensor): tf.Tensor {
  const channels = dy.shape[dy.rank - 1];
  return sumMiddle(dy, [1, dy.size / channels, channels], [channels]);
}
