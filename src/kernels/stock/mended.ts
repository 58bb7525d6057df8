import * as tf from '@tensorflow/tfjs-core';
import {dilatedInputGradient, dilatedKernelGradient} from '../conv-gradients';
import {coveredSize, poolInfo, reframe} from '../geometry';
import {runKernel} from '../../tfjs/op';
import {simdTakes} from '../simd/compute';
import * as pool from '../simd/pool';
import {replaceGradient, replaceKernel} from '../../tfjs/registry';
import {maxPoolGradient} from './windows';

/** For each of `count` windows along an axis, its size over the part of it inside the image. */
function overhang(count: number, size: number, stride: number, pad: number, extent: number) {
  return Float32Array.from({length: count}, (_, i) => {
    const start = i * stride - pad;
    return size / (Math.min(start + size, extent) - Math.max(start, 0));
  });
}

/** The forward pass averages over the pixels inside the image, and so must its gradient. */
function sameAvgPoolGradient(x: tf.Tensor4D, dy: tf.Tensor, attrs: tf.AvgPoolAttrs): tf.Tensor {
  const info = poolInfo(x, attrs);
  const {top, left} = info.padInfo;
  const down = overhang(info.outHeight, info.filterHeight, info.strideHeight, top, info.inHeight);
  const across = overhang(info.outWidth, info.filterWidth, info.strideWidth, left, info.inWidth);
  const weights = tf.expandDims(tf.outerProduct(down, across), -1);
  const inputs = {dy: tf.mul(dy, weights), input: reframe(x, [top, left], coveredSize(info))};
  const padded = runKernel<tf.Tensor4D>(tf.AvgPoolGrad, inputs, {...attrs, pad: 'valid'});
  return reframe(padded, [-top, -left], [info.inHeight, info.inWidth]);
}

/** Replaces the stock gradients that are wrong, or that refuse dilation. */
export function mendGradients(): void {
  // The stock kernel misses the maximum of a window that is all negative.
  replaceKernel<tf.MaxPoolGradAttrs>(tf.MaxPoolGrad, 'wasm', ({input, dy}, attrs) => {
    const info = poolInfo(input, attrs);
    const fast = pool.windowsInside(info) && simdTakes(input.size, input, dy);
    return (fast ? pool.maxPoolGradient : maxPoolGradient)(input, dy, info);
  });
  replaceGradient<tf.AvgPoolAttrs>(tf.AvgPool, (dy, [x], attrs) => {
    if (attrs.pad !== 'same' || tf.getBackend() === 'tensorflow') return undefined;
    return {x: () => sameAvgPoolGradient(x as tf.Tensor4D, dy, attrs)};
  });
  replaceGradient<tf.Conv2DAttrs>(tf.Conv2D, (dy, saved, attrs) => {
    const {strides, dilations, pad, dataFormat, dimRoundingMode: rounding} = attrs;
    if (tf.backend_util.tupleValuesAreOne(dilations) || dataFormat !== 'NHWC') return undefined;
    const [x, kernel] = saved as tf.Tensor4D[];
    const {computeConv2DInfo} = tf.backend_util;
    const info = computeConv2DInfo(x.shape, kernel.shape, strides, dilations, pad, rounding);
    return {
      x: () => dilatedInputGradient(dy as tf.Tensor4D, kernel, info),
      filter: () => dilatedKernelGradient(x, dy as tf.Tensor4D, info),
    };
  });
}
