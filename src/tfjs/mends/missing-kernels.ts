import * as tf from '@tensorflow/tfjs-core';
import {kernelGradientByConv} from '../conv/gradients';
import type {Shape4D} from '../conv/geometry';
import {addKernel} from '../registry';
import {depthwiseInputGradient, depthwiseKernelGradient} from '../conv/window-gradients';

const {computeConv2DInfo} = tf.backend_util;

function depthwiseInfo(
  input: number[],
  kernel: number[],
  attrs: Omit<tf.DepthwiseConv2dNativeBackpropInputAttrs, 'inputShape'>,
) {
  const {strides, dilations, pad, dimRoundingMode} = attrs;
  const [inputShape, kernelShape] = [input as Shape4D, kernel as Shape4D];
  return computeConv2DInfo(inputShape, kernelShape, strides, dilations, pad, dimRoundingMode, true);
}

/** The gradient of `gather`, and so of embeddings. Ids out of range count for nothing. */
function segmentSum(x: tf.Tensor, segmentIds: tf.Tensor, numSegments: number): tf.Tensor {
  const rowShape = x.shape.slice(segmentIds.rank);
  const width = tf.util.sizeFromShape(rowShape);
  const values = x.dataSync();
  const sums = new (x.dtype === 'int32' ? Int32Array : Float32Array)(numSegments * width);
  segmentIds.dataSync().forEach((id, row) => {
    if (id < 0 || id >= numSegments) return;
    for (let i = 0; i < width; i++) sums[id * width + i] += values[row * width + i];
  });
  return tf.tensor(sums, [numSegments, ...rowShape], x.dtype);
}

/** Adds the kernels without which the wasm backend cannot train convolutions or embeddings. */
export function addMissingKernels(): void {
  addKernel<tf.Conv2DBackpropFilterAttrs>(tf.Conv2DBackpropFilter, 'wasm', (inputs, attrs) => {
    const {x, dy} = inputs as Record<string, tf.Tensor4D>;
    const {filterShape, strides, pad, dimRoundingMode, dataFormat} = attrs;
    if (dataFormat !== 'NHWC') throw new Error("The wasm backend needs dataFormat 'channelsLast'.");
    const info = computeConv2DInfo(x.shape, filterShape, strides, 1, pad, dimRoundingMode);
    return kernelGradientByConv(x, dy, info);
  });
  addKernel<tf.DepthwiseConv2dNativeBackpropInputAttrs>(
    tf.DepthwiseConv2dNativeBackpropInput,
    'wasm',
    ({dy, filter}, attrs) =>
      depthwiseInputGradient(dy, filter, depthwiseInfo(attrs.inputShape, filter.shape, attrs)),
  );
  addKernel<tf.DepthwiseConv2dNativeBackpropFilterAttrs>(
    tf.DepthwiseConv2dNativeBackpropFilter,
    'wasm',
    ({x, dy}, attrs) =>
      depthwiseKernelGradient(x, dy, depthwiseInfo(x.shape, attrs.filterShape, attrs)),
  );
  addKernel<tf.UnsortedSegmentSumAttrs>(tf.UnsortedSegmentSum, 'wasm', ({x, segmentIds}, attrs) =>
    segmentSum(x, segmentIds, attrs.numSegments),
  );
}
