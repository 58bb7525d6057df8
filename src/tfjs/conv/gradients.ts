import * as tf from '@tensorflow/tfjs-core';
import {coveredSize, reframe, type ConvInfo} from './geometry';
import {runKernel} from '../op';

// tf.js has no gradient for a dilated convolution. With dilation d, though, each of the d × d
// interleaved subgrids of the image meets an ordinary one, and the subgrids can go in as a batch.

const NO_PADDING = [
  [0, 0],
  [0, 0],
];

const dilationsOf = (info: ConvInfo) => [info.dilationHeight, info.dilationWidth];

/** The size of the padded input or of the output, rounded up to whole subgrids. */
function roundUp([height, width]: number[], info: ConvInfo): [number, number] {
  const [down, across] = dilationsOf(info);
  return [Math.ceil(height / down) * down, Math.ceil(width / across) * across];
}

function toSubgrids(x: tf.Tensor4D, offset: [number, number], size: number[], info: ConvInfo) {
  return tf.spaceToBatchND(reframe(x, offset, roundUp(size, info)), dilationsOf(info), NO_PADDING);
}

/** The gradient of a dilated convolution with respect to its input. */
export function dilatedInputGradient(
  dy: tf.Tensor4D,
  kernel: tf.Tensor4D,
  info: ConvInfo,
): tf.Tensor4D {
  const dys = toSubgrids(dy, [0, 0], dy.shape.slice(1), info);
  const [rows, height, width] = dys.shape;
  const dxs = tf.conv2dTranspose(
    dys,
    kernel,
    [rows, height + info.filterHeight - 1, width + info.filterWidth - 1, info.inChannels],
    1,
    'valid',
  );
  const padded = tf.batchToSpaceND(dxs, dilationsOf(info), NO_PADDING);
  return reframe(padded, [-info.padInfo.top, -info.padInfo.left], [info.inHeight, info.inWidth]);
}

/** The gradient of a dilated convolution with respect to its kernel. */
export function dilatedKernelGradient(x: tf.Tensor4D, dy: tf.Tensor4D, info: ConvInfo) {
  const inputs = {
    x: toSubgrids(x, [info.padInfo.top, info.padInfo.left], coveredSize(info), info),
    dy: toSubgrids(dy, [0, 0], dy.shape.slice(1), info),
  };
  const attrs = {strides: 1, pad: 'valid', dataFormat: 'NHWC', filterShape: info.filterShape};
  return runKernel<tf.Tensor4D>(tf.Conv2DBackpropFilter, inputs, attrs);
}

/**
 * The kernel's gradient as a forward convolution, for a backend that has no other: the batch takes
 * the place of the channels, `dy` that of the kernel, and the strides become dilations.
 */
export function kernelGradientByConv(x: tf.Tensor4D, dy: tf.Tensor4D, info: ConvInfo) {
  const padded = reframe(x, [info.padInfo.top, info.padInfo.left], coveredSize(info));
  const images = tf.transpose(padded, [3, 1, 2, 0]);
  const kernel = tf.transpose(dy, [1, 2, 0, 3]);
  const dilations: [number, number] = [info.strideHeight, info.strideWidth];
  return tf.transpose(tf.conv2d(images, kernel, 1, 'valid', 'NHWC', dilations), [1, 2, 0, 3]);
}
