import * as tf from '@tensorflow/tfjs-core';
import {runOp} from '../../tfjs/op';
import {tapeDepth} from '../../tfjs/tape';
import type {Route} from '../operation';
import type * as ops from '../ops';
import {multiplyInto, sumMiddle} from './elementwise';
import {compute, launch, takes} from './launch';

interface MatMulOptions {
  transposeA?: boolean;
  transposeB?: boolean;
  bias?: tf.Tensor;
  /** Leaky ReLU's. */
  slope?: number;
}

/** The sizes of a product of two matrices or two stacks, or undefined if they do not fit. */
function sizesOf(a: tf.Tensor, b: tf.Tensor, {transposeA, transposeB, bias}: MatMulOptions) {
  const {rank} = a;
  if (rank !== b.rank || rank < 2 || rank > 3) return undefined;
  const [aCount, bCount] = rank === 3 ? [a.shape[0], b.shape[0]] : [1, 1];
  const [m, k] = transposeA ? a.shape.slice(-2).reverse() : a.shape.slice(-2);
  const [inner, n] = transposeB ? b.shape.slice(-2).reverse() : b.shape.slice(-2);
  const stacksFit = aCount === bCount || aCount === 1 || bCount === 1;
  const biasCount = bias?.rank === 2 ? bias.shape[0] : 1;
  return k === inner && stacksFit ? [aCount, bCount, biasCount, m, k, n] : undefined;
}

/** Whether a bias is [outputs] or, for that many draws, [draws, outputs]. */
export function fitsBias(bias: tf.Tensor | undefined, draws: number, outputs: number): boolean {
  if (!bias) return true;
  const shape = bias.rank === 2 ? [draws, outputs] : [outputs];
  return tf.util.arraysEqual(bias.shape, shape) && takes(bias);
}

export function takesMatMul(
  a: tf.Tensor,
  b: tf.Tensor,
  options: MatMulOptions,
  draws = 1,
): boolean {
  const sizes = takes(a, b) && sizesOf(a, b, options);
  return !!sizes && fitsBias(options.bias, draws, sizes[5]);
}

/** A product of matrices, or of stacks of them. A stack of one is used for every product. */
export function matMul<T extends tf.Tensor>(a: tf.Tensor, b: tf.Tensor, options: MatMulOptions): T {
  const {transposeA = false, transposeB = false, bias, slope = 1} = options;
  const sizes = sizesOf(a, b, options)!;
  const [aCount, bCount, , m, , n] = sizes;
  return compute<T>(a.rank === 3 ? [Math.max(aCount, bCount), m, n] : [m, n], (c) =>
    launch('matMul', [...sizes, transposeA, transposeB, false, slope], [a, b, bias], [c]),
  );
}

/** The same for two plain arrays, whatever the backend. */
export function matMulArrays(
  a: Float32Array,
  b: Float32Array,
  [m, k, n]: number[],
  {transposeA = false, transposeB = false},
): Float32Array {
  const c = new Float32Array(m * n);
  launch('matMul', [1, 1, 1, m, k, n, transposeA, transposeB, false, 1], [a, b, undefined], [c]);
  return c;
}

const biasGradient = (dy: tf.Tensor2D) => sumMiddle(dy, [1, ...dy.shape], [dy.shape[1]]);

export const dense: Route<typeof ops.dense> = {
  takes: (x, kernel, bias) => x.rank === 2 && bias?.rank !== 2 && takesMatMul(x, kernel, {bias}),
  run: (x, kernel, bias) =>
    runOp({x, kernel, bias}, () => ({
      value: matMul<tf.Tensor2D>(x, kernel, {bias}),
      save: [x, kernel],
      gradients: (dy, [x, kernel]) => ({
        x: () => matMul(dy, kernel, {transposeB: true}),
        kernel: () => matMul(x, dy, {transposeA: true}),
        bias: () => biasGradient(dy),
      }),
    })),
};

export const denseBlock: Route<typeof ops.denseBlock> = {
  takes: (x, kernels, epilogue) =>
    tapeDepth() === 0 && takesMatMul(x, kernels, epilogue, kernels.shape[0]),
  run: matMul,
};

/** Whether the perturbation and the signs are what the mean and `rows` rows call for. */
export function fitsRows(kernel: ops.FlipoutKernel, rows: number): boolean {
  const {mean, perturbation, inputSigns, outputSigns} = kernel;
  const [inputs, outputs] = mean.shape.slice(-2);
  const signs = inputSigns.length === rows * inputs && outputSigns.length === rows * outputs;
  return signs && tf.util.arraysEqual(perturbation.shape, mean.shape) && takes(perturbation);
}

const flip = (x: tf.Tensor, signs: Float32Array) =>
  compute(x.shape, (y) => multiplyInto(y, x, signs));

/** x·mean + (flipped·perturbation) ∘ signs + bias, where `flipped` is x with its own signs. */
function flipoutProduct(
  [x, flipped, mean, perturbation]: tf.Tensor[],
  signs: Float32Array,
  {transposeB = false, bias}: MatMulOptions,
): tf.Tensor2D {
  const y = matMul<tf.Tensor2D>(flipped, perturbation, {transposeB});
  multiplyInto(y, y, signs);
  const numbers = [...sizesOf(x, mean, {transposeB})!, false, transposeB, true, 1];
  launch('matMul', numbers, [x, mean, bias], [y]);
  return y;
}

export const flipoutDense: Route<typeof ops.flipoutDense> = {
  takes: (x, kernel, bias) =>
    dense.takes(x, kernel.mean as tf.Tensor2D, bias) && fitsRows(kernel, x.shape[0]),
  run: (x, {mean, perturbation, inputSigns, outputSigns}, bias) =>
    runOp({x, mean, perturbation, bias}, () => {
      const operands = [x, flip(x, inputSigns), mean, perturbation];
      return {
        value: flipoutProduct(operands, outputSigns, {bias}),
        save: operands,
        gradients(dy, [x, flippedX, ...kernels]) {
          const flippedDy = flip(dy, outputSigns);
          return {
            x: () => flipoutProduct([dy, flippedDy, ...kernels], inputSigns, {transposeB: true}),
            mean: () => matMul(x, dy, {transposeA: true}),
            perturbation: () => matMul(flippedX, flippedDy, {transposeA: true}),
            bias: () => biasGradient(dy),
          };
        },
      };
    }),
};
