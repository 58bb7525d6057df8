import type * as tf from '@tensorflow/tfjs-core';
import type {FlipoutKernel} from '../ops/flipout';
import {isSound, multiplyAdds, type ConvInfo} from '../../tfjs/conv/geometry';
import {runOp} from '../../tfjs/op';
import {biasGradient} from './channels';
import {compute, computeAll, productWork, simdTakes} from './compute';
import {
  convolve,
  convolveDirectly,
  inputGradient,
  planKernelGradient,
  type KernelOf,
} from './convolve';
import {ADD, combine} from './elementwise';
import type {Workspace} from './workspace';

export function takesConv(info: ConvInfo, a: tf.Tensor, b: tf.Tensor, bias?: tf.Tensor): boolean {
  return isSound(info, bias) && simdTakes(productWork(multiplyAdds(info)), a, b, bias);
}

function sameForAll(w: Workspace, kernel: tf.Tensor): KernelOf {
  const address = w.read(kernel);
  return () => address;
}

interface BlockOptions {
  bias?: tf.Tensor;
  slope?: number;
  pool?: boolean;
  /** Rounds as stock kernels do, so that a sum of non-negative terms is never negative. */
  direct?: boolean;
}

export function convBlock(
  x: tf.Tensor,
  kernel: tf.Tensor,
  info: ConvInfo,
  {bias, slope = 1, pool = false, direct = false}: BlockOptions,
): tf.Tensor4D {
  const {batchSize, outHeight, outWidth, outChannels} = info;
  const shape = pool ? [batchSize, outHeight >> 1, outWidth >> 1, outChannels] : info.outShape;
  return compute(shape, (w, y) =>
    (direct ? convolveDirectly : convolve)(w, w.read(x), sameForAll(w, kernel), y, info, {
      bias: w.read(bias),
      slope,
      pool,
    }),
  );
}

export function convInputGradient(dy: tf.Tensor, kernel: tf.Tensor, info: ConvInfo): tf.Tensor {
  return compute(info.inShape, (w, dx) =>
    inputGradient(w, w.read(dy), sameForAll(w, kernel), dx, info),
  );
}

export function convKernelGradient(x: tf.Tensor, dy: tf.Tensor, info: ConvInfo): tf.Tensor {
  return compute(info.filterShape, (w, to) => {
    const gradient = planKernelGradient(w, w.read(x), w.read(dy), info);
    for (let i = 0; i < info.batchSize; i++) gradient(i, to, i > 0);
  });
}

export function conv2d(x: tf.Tensor, kernel: tf.Tensor, info: ConvInfo, bias?: tf.Tensor) {
  return runOp({x, kernel, bias}, () => ({
    value: convBlock(x, kernel, info, {bias}),
    save: [x, kernel],
    gradients: (dy, [x, kernel]) => ({
      x: () => convInputGradient(dy, kernel, info),
      kernel: () => convKernelGradient(x, dy, info),
      bias: () => biasGradient(dy),
    }),
  }));
}

/** Prepares to write base + x ∘ (one image's signs) for arrays shaped like the kernel. */
function planFlip(w: Workspace, {inputSigns, outputSigns}: FlipoutKernel, info: ConvInfo) {
  const [s, r] = [w.read(inputSigns), w.read(outputSigns)];
  const [taps, m, n] = [info.filterHeight * info.filterWidth, info.inChannels, info.outChannels];
  return (image: number, base: number, x: number, to: number) =>
    w.simd.flipSigns(base, x, to, s + 4 * image * m, r + 4 * image * n, taps, m, n);
}

/** Each image's own kernel, made when it is needed. */
function flipped(w: Workspace, kernel: FlipoutKernel, info: ConvInfo): KernelOf {
  const [mean, perturbation] = [w.read(kernel.mean), w.read(kernel.perturbation)];
  const [own, flip] = [w.scratch(kernel.mean.size), planFlip(w, kernel, info)];
  return (image) => {
    flip(image, mean, perturbation, own);
    return own;
  };
}

/** The gradients of the mean and of the perturbation, from that of each image's own kernel. */
function flipoutGradients(x: tf.Tensor, dy: tf.Tensor, kernel: FlipoutKernel, info: ConvInfo) {
  const {shape, size} = kernel.mean;
  return computeAll([shape, shape], (w, dMean, dPerturbation) => {
    const gradient = planKernelGradient(w, w.read(x), w.read(dy), info);
    const [own, flip] = [w.scratch(size), planFlip(w, kernel, info)];
    for (const sum of [dMean, dPerturbation]) w.floats(sum, size).fill(0);
    for (let i = 0; i < info.batchSize; i++) {
      gradient(i, own, false);
      combine(w, ADD, dMean, own, dMean, size);
      flip(i, dPerturbation, own, dPerturbation);
    }
  });
}

/** One convolution in place of two: the signs go into each image's kernel, not into the image. */
export function flipoutConv2d(
  x: tf.Tensor,
  kernel: FlipoutKernel,
  info: ConvInfo,
  bias?: tf.Tensor,
) {
  const {mean, perturbation} = kernel;
  return runOp({x, mean, perturbation, bias}, () => ({
    value: compute<tf.Tensor4D>(info.outShape, (w, y) =>
      convolve(w, w.read(x), flipped(w, kernel, info), y, info, {bias: w.read(bias)}),
    ),
    save: [x, mean, perturbation],
    gradients: (dy, [x, mean, perturbation]) => {
      const saved = {...kernel, mean, perturbation};
      const [dMean, dPerturbation] = flipoutGradients(x, dy, saved, info);
      return {
        x: () =>
          compute(x.shape, (w, dx) =>
            inputGradient(w, w.read(dy), flipped(w, saved, info), dx, info),
          ),
        mean: () => dMean,
        perturbation: () => dPerturbation,
        bias: () => biasGradient(dy),
      };
    },
  }));
}
