import * as tf from '@tensorflow/tfjs-core';
import type {FlipoutKernel} from '../flipout';
import {isSound, type ConvInfo} from '../geometry';
import {runOp} from '../../tfjs/op';
import {execute, nativeTakes, onceTried, ONEDNN, type Attributes} from './backend';

/** From this many outputs an image, a call for each image beats convolving the batch twice. */
const LARGE_IMAGE = 2 ** 18;

export function takesConv(info: ConvInfo, x: tf.Tensor, kernel: tf.Tensor, bias?: tf.Tensor) {
  const dilated = info.dilationHeight > 1 || info.dilationWidth > 1;
  return nativeTakes(x, kernel, bias) && isSound(info, bias) && !dilated;
}

const withBias = (attributes: Attributes, inputs: tf.Tensor[]) =>
  execute('_MklNativeConv2DWithBias', {...attributes, ...ONEDNN}, inputs)[0];

const fusesBias = onceTried(() => {
  const [x, kernel] = [2, 3].map((value) => tf.fill([1, 1, 1, 1], value));
  const y = withBias({strides: [1, 1, 1, 1], padding: 'VALID'}, [x, kernel, tf.fill([1], 4)]);
  return y.dataSync()[0] === 10;
});

export function conv2d(x: tf.Tensor, kernel: tf.Tensor, info: ConvInfo, bias?: tf.Tensor) {
  const strides = [1, info.strideHeight, info.strideWidth, 1];
  const attributes = {strides, padding: info.padInfo.type};
  const run = (op: string, ...inputs: tf.Tensor[]) => execute(op, attributes, inputs)[0];
  const shapeOf = (t: tf.Tensor) => tf.tensor1d(t.shape, 'int32');
  const forward = () => {
    if (bias && fusesBias()) return withBias(attributes, [x, kernel, bias]);
    const y = run('Conv2D', x, kernel);
    return bias ? tf.add(y, bias) : y;
  };
  return runOp({x, kernel, bias}, () => ({
    value: forward() as tf.Tensor4D,
    save: [x, kernel],
    gradients: (dy, [x, kernel]) => ({
      x: () => run('Conv2DBackpropInput', shapeOf(x), kernel, dy),
      kernel: () => run('Conv2DBackpropFilter', x, shapeOf(kernel), dy),
      bias: () => execute('BiasAddGrad', {}, [dy])[0],
    }),
  }));
}

export const hasLargeImages = (info: ConvInfo): boolean =>
  info.outHeight * info.outWidth * info.outChannels >= LARGE_IMAGE;

/** Flipout as one convolution for each image, with the signs in its kernel. */
export function flipoutByImage(
  x: tf.Tensor,
  kernel: FlipoutKernel,
  info: ConvInfo,
  bias?: tf.Tensor,
) {
  const {batchSize, inChannels, outChannels} = info;
  const signs = tf.mul(
    tf.tensor(kernel.inputSigns, [batchSize, 1, 1, inChannels, 1]),
    tf.tensor(kernel.outputSigns, [batchSize, 1, 1, 1, outChannels]),
  );
  const kernels = tf.unstack(tf.add(kernel.mean, tf.mul(kernel.perturbation, signs)));
  const images = batchSize > 1 ? tf.split(x, batchSize) : [x];
  return tf.concat(images.map((image, i) => conv2d(image, kernels[i], info, bias)));
}
