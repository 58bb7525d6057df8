import * as tf from '@tensorflow/tfjs-core';
import {coveredSize, poolInfo, reframe} from '../conv/geometry';
import {runKernel} from '../op';
import {mendGradient, mendKernel} from '../registry';
import {maxPoolGradient} from '../conv/window-gradients';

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

export function mendPoolGradients(): void {
  // The wasm kernel misses the maximum of a window that is all negative.
  mendKernel<tf.MaxPoolGradAttrs>(tf.MaxPoolGrad, 'wasm', ({input, dy}, attrs) =>
    maxPoolGradient(input, dy, poolInfo(input, attrs)),
  );
  mendGradient<tf.AvgPoolAttrs>(tf.AvgPool, (dy, [x], attrs) => {
    if (attrs.pad !== 'same' || tf.getBackend() === 'tensorflow') return undefined;
    return {x: () => sameAvgPoolGradient(x as tf.Tensor4D, dy, attrs)};
  });
}
