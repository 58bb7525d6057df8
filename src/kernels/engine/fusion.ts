import * as tf from '@tensorflow/tfjs-core';
import type {Shape4D} from '../../tfjs/conv/geometry';
import {windowsInside} from './convolve';

/** The activation and the pool that have joined a convolution or a normalization. */
export interface Fusion {
  /** Leaky ReLU's: 0 is ReLU and 1 is no activation. */
  slope: number;
  /** The stride of a 2×2 max-pool. */
  poolStride?: number;
}

/**
 * `fusion` followed by the tf.js kernel `name`, on a tensor of `shape`, if that can join too. The
 * order does not matter, since a maximum commutes with any function that never falls.
 */
export function extend(
  fusion: Fusion,
  shape: number[],
  name: string,
  attrs: object,
): Fusion | undefined {
  if (name === tf.Relu || name === tf.LeakyRelu) {
    const {alpha: slope = 0} = attrs as Partial<tf.LeakyReluAttrs>;
    return fusion.slope === 1 && slope >= 0 ? {...fusion, slope} : undefined;
  }
  if (name !== tf.MaxPool || fusion.poolStride) return undefined;
  const {filterSize, strides, pad, dimRoundingMode: rounding} = attrs as tf.MaxPoolAttrs;
  const info = tf.backend_util.computePool2DInfo(
    shape as Shape4D,
    filterSize,
    strides,
    1,
    pad,
    rounding,
  );
  const {filterHeight, filterWidth, strideHeight: poolStride, strideWidth} = info;
  const fits =
    filterHeight === 2 && filterWidth === 2 && poolStride >= 2 && strideWidth === poolStride;
  return fits && windowsInside(info) ? {...fusion, poolStride} : undefined;
}
