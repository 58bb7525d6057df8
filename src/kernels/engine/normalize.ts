// The calls of channels.c: y = rectify((x − centre)·scale + shift), then perhaps a pool of stride 2.
import type * as tf from '@tensorflow/tfjs-core';
import {halved} from './convolve';
import type {Fusion} from './fusion';
import {compute, launch} from './launch';

/** Each channel's coefficients. The last two add `(x − centre)·gradientScale + gradientShift` to dx. */
export class Factors {
  readonly all: Float32Array;

  constructor(readonly channels: number) {
    this.all = new Float32Array(5 * channels).fill(1, channels, 2 * channels);
  }

  set(channel: number, centre: number, scale: number, shift: number): void {
    const {all, channels} = this;
    all[channel] = centre;
    all[channels + channel] = scale;
    all[2 * channels + channel] = shift;
  }

  setGradient(channel: number, gradientScale: number, gradientShift: number): void {
    this.all[3 * this.channels + channel] = gradientScale;
    this.all[4 * this.channels + channel] = gradientShift;
  }
}

function numbersOf(x: tf.Tensor, {channels}: Factors, {slope, poolStride}: Fusion): number[] {
  const pixels = x.size / channels;
  return poolStride ? [pixels / 4, x.shape[2]! / 2, channels, slope] : [pixels, 0, channels, slope];
}

export const normalize = (x: tf.Tensor, factors: Factors, fusion: Fusion): tf.Tensor =>
  compute(fusion.poolStride ? halved(x.shape) : x.shape, (y) =>
    launch('normalize', numbersOf(x, factors, fusion), [x, factors.all], [y]),
  );

/** Each channel's Σg, then each one's Σg·(x − centre), for the gradient g before the activation. */
export function gradientSums(x: tf.Tensor, dy: tf.Tensor, factors: Factors, fusion: Fusion) {
  const sums = new Float64Array(2 * factors.channels);
  launch('normalizeSums', numbersOf(x, factors, fusion), [x, factors.all, dy], [sums]);
  return sums;
}

export const normalizeGradient = (
  x: tf.Tensor,
  dy: tf.Tensor,
  factors: Factors,
  fusion: Fusion,
): tf.Tensor =>
  compute(x.shape, (dx) =>
    launch('normalizeGradient', numbersOf(x, factors, fusion), [x, factors.all, dy], [dx]),
  );
