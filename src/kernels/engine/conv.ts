import * as tf from '@tensorflow/tfjs-core';
import {convInfo, isSound, type ConvInfo, type Shape4D} from '../../tfjs/conv/geometry';
import {tapeDepth} from '../../tfjs/tape';
import {computeNow, defer} from '../../tfjs/wasm/deferred';
import {emptyTensor} from '../../tfjs/wasm/heap';
import type {Route} from '../operation';
import type * as ops from '../ops';
import {
  beforePool,
  convolve,
  convolveParts,
  halved,
  inputGradient,
  kernelGradients,
  takesConv,
  type Geometry,
  type Kernel,
} from './convolve';
import {fitsBias, fitsRows} from './dense';
import {leak} from './elementwise';
import {extend, type Fusion} from './fusion';
import {compute, launch, takes} from './launch';
import {applyMask, DROPOUT, maskBeforePool, masked, type Mask} from './mask';
import {Factors, normalize, normalizeGradient} from './normalize';

interface Convolution {
  /** The tensors that the gradients are taken for. */
  inputs: Record<'x' | 'mean' | 'perturbation' | 'bias', tf.Tensor | undefined>;
  signs: Pick<Kernel, 'inputSigns' | 'outputSigns'>;
  info: ConvInfo;
  /** Of a dropout that has joined. It commutes with the activation, and comes before the pool. */
  mask?: Mask;
}

/** A deferred convolution that has a request here takes its output's moments as it goes. */
const momentRequests = new WeakMap<tf.Tensor, {moments?: Float64Array}>();

/** The means and then the variances of the channels of x, which are its last axis. */
export function momentsOf(x: tf.Tensor): Float64Array {
  const channels = x.shape[x.rank - 1];
  const moments = new Float64Array(2 * channels);
  const request = momentRequests.get(x);
  if (request) request.moments = moments;
  if (!request || !computeNow(x)) launch('moments', [x.size / channels, channels], [x], [moments]);
  return moments;
}

/** A convolution with a gradient. Dropout, an activation and a pool join it in training. */
function deferConv(
  conv: Convolution,
  save: (tf.Tensor | undefined)[],
  fusion: Fusion,
): tf.Tensor4D {
  const {inputs, signs, info} = conv;
  const {slope, poolStride} = fusion;
  const geometry = poolStride ? beforePool(info, poolStride) : info;
  const shape = poolStride ? halved(geometry.outShape) : geometry.outShape;
  const mask = conv.mask && maskBeforePool(conv.mask, info, geometry);
  const request: {moments?: Float64Array} = {};
  const result = defer<tf.Tensor4D>({
    shape,
    inputs,
    save,
    compute([x, mean, perturbation, bias]) {
      const y = emptyTensor(geometry.outShape);
      let pooled = poolStride && !mask ? emptyTensor(shape) : undefined;
      convolve(x, {mean, perturbation, ...signs}, geometry, {bias, slope, y, pooled, ...request});
      if (mask) {
        applyMask(y, mask, y);
        if (poolStride)
          pooled = normalize(y, new Factors(info.outChannels), {slope: 1, poolStride});
      }
      return {value: pooled ?? y, forGradients: pooled || slope !== 1 ? y : undefined};
    },
    gradients(given, [x, mean, perturbation], y) {
      let dy = given;
      // The activation keeps signs and order, so its output serves for its input.
      if (poolStride) dy = normalizeGradient(y, dy, new Factors(info.outChannels), fusion);
      else if (slope !== 1) dy = leak(y, dy, slope);
      // Other ops may read the gradient that was given.
      if (mask && dy === given) dy = masked(dy, mask);
      else if (mask) applyMask(dy, mask, dy);
      const shapes = [[info.outChannels], mean.shape, ...(perturbation ? [mean.shape] : [])];
      const results = shapes.map((each) => emptyTensor(each));
      let written = false;
      const weightGradient = (i: number) => () => {
        if (!written) kernelGradients(x, dy, signs, geometry, results);
        written = true;
        return results[i];
      };
      return {
        x: () => inputGradient(dy, {mean, perturbation, ...signs}, geometry),
        bias: weightGradient(0),
        mean: weightGradient(1),
        perturbation: weightGradient(2),
      };
    },
    absorb(name, attrs, saved) {
      if (name === DROPOUT && !mask && !poolStride) {
        return deferConv({...conv, mask: attrs as Mask}, saved, fusion);
      }
      const longer = extend(fusion, shape, name, attrs);
      return longer && deferConv(conv, saved, longer);
    },
  });
  if (!poolStride && !mask) momentRequests.set(result, request);
  return result;
}

function startConv(x: tf.Tensor4D, kernel: Kernel, geometry: ops.ConvGeometry, bias?: tf.Tensor) {
  const {mean, perturbation, inputSigns, outputSigns} = kernel;
  const conv = {
    inputs: {x, mean, perturbation, bias},
    signs: {inputSigns, outputSigns},
    info: convInfo(x, mean, geometry),
  };
  return deferConv(conv, [x, mean, perturbation, bias], {slope: 1});
}

export const conv2d: Route<typeof ops.conv2d> = {
  takes: (x, kernel, geometry, bias) => takesConv(convInfo(x, kernel, geometry), x, kernel, bias),
  run: (x, mean, geometry, bias) => startConv(x, {mean}, geometry, bias),
};

/** One convolution in place of two: the signs go into each image's kernel, not into the image. */
export const flipoutConv2d: Route<typeof ops.flipoutConv2d> = {
  takes: (x, kernel, geometry, bias) =>
    conv2d.takes(x, kernel.mean as tf.Tensor4D, geometry, bias) && fitsRows(kernel, x.shape[0]),
  run: startConv,
};

/** The convolution that `convBlock` takes for an input of `shape`, if the engine can run it. */
export function blockGeometry(
  shape: Shape4D,
  kernels: tf.Tensor,
  {strides, dilations, padding}: ops.ConvGeometry,
  {bias, pool, poolStride = 2}: ops.ConvEpilogue,
): Geometry | undefined {
  const [draws, ...each] = kernels.rank === 5 ? kernels.shape : [1, ...kernels.shape];
  const info = tf.backend_util.computeConv2DInfo(
    shape,
    each as Shape4D,
    strides,
    dilations,
    padding,
  );
  const poolable = !pool || Math.min(info.outHeight, info.outWidth) >= 2;
  const stacked = info.batchSize % draws === 0 && fitsBias(bias, draws, info.outChannels);
  if (!(tapeDepth() === 0 && poolable && stacked && isSound(info) && takes(kernels)))
    return undefined;
  return pool ? beforePool(info, poolStride) : info;
}

export const convBlock: Route<typeof ops.convBlock> = {
  takes: (x, ...layer) => takes(x) && !!blockGeometry(x.shape, ...layer),
  run(x, kernels, geometry, epilogue) {
    const read = blockGeometry(x.shape, kernels, geometry, epilogue)!;
    return compute(epilogue.pool ? halved(read.outShape) : read.outShape, (y) =>
      convolveParts(read, epilogue, {x, kernels, biases: epilogue.bias, y}),
    );
  },
};
