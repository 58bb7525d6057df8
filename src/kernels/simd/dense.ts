import type * as tf from '@tensorflow/tfjs-core';
import type {FlipoutKernel} from '../ops/flipout';
import {runOp} from '../../tfjs/op';
import {biasGradient} from './channels';
import {compute, computeArray, productWork, simdTakes} from './compute';
import {ADD, combine, MULTIPLY} from './elementwise';
import {planMatMul} from './product';
import type {Workspace} from './workspace';

interface MatMulOptions {
  transposeA?: boolean;
  transposeB?: boolean;
  bias?: tf.Tensor;
  slope?: number;
}

/** [m, k, n] of a product, or undefined for shapes that `matMul` does not take. */
function matMulSizes(a: tf.Tensor, b: tf.Tensor, options: MatMulOptions = {}) {
  if (a.rank !== b.rank || a.rank < 2 || a.rank > 3) return undefined;
  if (a.rank === 3 && a.shape[0] !== b.shape[0] && a.shape[0] > 1 && b.shape[0] > 1)
    return undefined;
  const [m, k] = options.transposeA ? a.shape.slice(-2).reverse() : a.shape.slice(-2);
  const [inner, n] = options.transposeB ? b.shape.slice(-2).reverse() : b.shape.slice(-2);
  const {bias} = options;
  return k === inner && (!bias || (bias.rank === 1 && bias.size === n)) ? [m, k, n] : undefined;
}

export function takesMatMul(a: tf.Tensor, b: tf.Tensor, options: MatMulOptions): boolean {
  const [m, , n] = matMulSizes(a, b, options) ?? [0, 0, 0];
  return simdTakes(productWork(Math.max(a.size * n, b.size * m)), a, b, options.bias);
}

export function matMulArrays(
  a: Float32Array,
  b: Float32Array,
  [m, k, n]: number[],
  options: {transposeA: boolean; transposeB: boolean},
): Float32Array {
  return computeArray(m * n, (w, to) =>
    planMatMul(w, [m, k, n], options)(w.read(a), w.read(b), to),
  );
}

/** A product of matrices, or of stacks of them. A stack of one is used for every product. */
export function matMul<T extends tf.Tensor>(a: tf.Tensor, b: tf.Tensor, options: MatMulOptions): T {
  const [m, k, n] = matMulSizes(a, b, options)!;
  const [aCount, bCount] = [a.size / (m * k), b.size / (k * n)];
  const count = Math.max(aCount, bCount);
  return compute(a.rank === 3 ? [count, m, n] : [m, n], (w, to) => {
    const product = planMatMul(w, [m, k, n], {...options, bias: w.read(options.bias)});
    const [left, right] = [w.read(a), w.read(b)];
    for (let i = 0; i < count; i++) {
      product(
        left + 4 * (i % aCount) * m * k,
        right + 4 * (i % bCount) * k * n,
        to + 4 * i * m * n,
      );
    }
  });
}

export function dense(x: tf.Tensor, kernel: tf.Tensor, bias?: tf.Tensor): tf.Tensor2D {
  return runOp({x, kernel, bias}, () => ({
    value: matMul<tf.Tensor2D>(x, kernel, {bias}),
    save: [x, kernel],
    gradients: (dy, [x, kernel]) => ({
      x: () => matMul(dy, kernel, {transposeB: true}),
      kernel: () => matMul(x, dy, {transposeA: true}),
      bias: () => biasGradient(dy),
    }),
  }));
}

/** The address of x ∘ signs. */
function flip(w: Workspace, x: number, signs: Float32Array): number {
  const copy = w.read(signs);
  combine(w, MULTIPLY, x, copy, copy, signs.length);
  return copy;
}

/** x·mean + ((x ∘ inputSigns)·perturbation) ∘ outputSigns + bias. */
function flipoutProduct(
  x: tf.Tensor,
  kernel: FlipoutKernel,
  transposeB: boolean,
  bias?: tf.Tensor,
) {
  const [m, k, n] = matMulSizes(x, kernel.mean, {transposeB})!;
  return compute<tf.Tensor2D>([m, n], (w, y) => {
    const [input, product] = [w.read(x), planMatMul(w, [m, k, n], {transposeB})];
    product(flip(w, input, kernel.inputSigns), w.read(kernel.perturbation), y);
    combine(w, MULTIPLY, y, w.read(kernel.outputSigns), y, m * n);
    product(input, w.read(kernel.mean), y, true);
    if (bias) w.simd.binary(ADD, y, 4 * n, 0, w.read(bias), 0, 0, y, m, n);
  });
}

export function flipoutDense(x: tf.Tensor2D, kernel: FlipoutKernel, bias?: tf.Tensor): tf.Tensor2D {
  const {mean, perturbation, inputSigns, outputSigns} = kernel;
  const [[rows, inputs], outputs] = [x.shape, mean.shape[1]!];
  const backwards = {inputSigns: outputSigns, outputSigns: inputSigns};
  return runOp({x, mean, perturbation, bias}, () => ({
    value: flipoutProduct(x, kernel, false, bias),
    save: [x, mean, perturbation],
    gradients: (dy, [x, mean, perturbation]) => ({
      x: () => flipoutProduct(dy, {mean, perturbation, ...backwards}, true),
      mean: () => matMul(x, dy, {transposeA: true}),
      perturbation: () =>
        compute(mean.shape, (w, to) => {
          const product = planMatMul(w, [inputs, rows, outputs], {transposeA: true});
          product(flip(w, w.read(x), inputSigns), flip(w, w.read(dy), outputSigns), to);
        }),
      bias: () => biasGradient(dy),
    }),
  }));
}
