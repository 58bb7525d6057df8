import * as tf from '@tensorflow/tfjs-core';
import {formatShape} from '../core/data';
import {refuse} from '../core/options';
import {checkPrecision} from '../tfjs/precision';
import {valueAndGradient} from '../tfjs/value-and-gradient';

/** A log density that brings its own gradient. It runs in float64 and needs no backend. */
export interface DifferentiatedTarget {
  valueAndGradient(theta: Float64Array): {value: number; gradient: ArrayLike<number>};
}

/** A log density of `[count, D]` rows, giving `[count]`. All chains then share one tf.js pass. */
export interface BatchedTarget {
  batched(thetas: tf.Tensor2D): tf.Tensor;
}

/** ln p(θ) up to a constant: a function that tf.js differentiates, or one with its own gradient. */
export type Target = ((theta: tf.Tensor1D) => tf.Tensor) | BatchedTarget | DifferentiatedTarget;

/** `[count]` log densities and their `[count, D]` gradients, row-major. */
export interface Batch {
  values: ArrayLike<number>;
  gradients: ArrayLike<number>;
}

/** ln p at `[count, D]` points, row-major, in the user's units. */
export interface BatchDensity {
  (points: Float64Array, count: number): Batch | Promise<Batch>;
  /** Set when points that round to one float32 are the same point to the density. */
  float32?: boolean;
}

export const CUT_GRADIENT =
  'Compute the log density from theta with tensor operations alone: model.setWeights, assign, ' +
  'dataSync and arraySync all cut the gradient. For the weights of a model, use sampleWeights.';

/** Runs tf.js on one point, `[D]`, or on `[count, D]`. */
async function differentiate<T extends tf.Tensor>(
  where: string,
  target: (theta: T) => unknown,
  points: Float64Array,
  shape: number[],
): Promise<Batch> {
  const theta = () => tf.tensor(new Float32Array(points), shape) as T;
  const checked = (theta: T) => {
    const value = target(theta);
    if (value instanceof tf.Tensor) return value;
    const wanted = 'a tensor (for plain numbers, pass {valueAndGradient} as the target)';
    return refuse(where, "the target's result", wanted, value);
  };
  const {value, grad} = tf.tidy(() => valueAndGradient(checked, theta()));
  try {
    if (!grad) {
      throw new Error(`${where}: the target's value has no gradient in theta. ${CUT_GRADIENT}`);
    }
    const isBatch = shape.length > 1;
    if (value.size !== (isBatch ? shape[0] : 1)) {
      const wanted = isBatch ? `one value for each of its ${shape[0]} rows` : 'a scalar';
      throw new Error(
        `${where}: the target must return ${wanted}, got shape ${formatShape(value.shape)}. ` +
          `Add up its terms with tf.sum${isBatch ? ' along axis 1' : ''}.`,
      );
    }
    return {values: await value.data(), gradients: await grad.data()};
  } finally {
    tf.dispose([value, grad]);
  }
}

function readGradient(where: string, target: DifferentiatedTarget, theta: Float64Array): Batch {
  const result = target.valueAndGradient(theta);
  if (typeof result?.value !== 'number') {
    refuse(where, "valueAndGradient's result", '{value: a number, gradient}', result);
  }
  if (result.gradient?.length !== theta.length) {
    refuse(where, 'the gradient', `an array of length ${theta.length}`, result.gradient);
  }
  return {values: [result.value], gradients: result.gradient};
}

function rowByRow(evaluate: (theta: Float64Array) => Batch | Promise<Batch>): BatchDensity {
  return async (points, count) => {
    const size = points.length / count;
    const batch = {values: new Float64Array(count), gradients: new Float64Array(points.length)};
    for (let row = 0; row < count; row++) {
      const pending = evaluate(points.slice(row * size, (row + 1) * size));
      // A target may reuse its gradient array, so a ready answer is copied before anything else runs.
      const {values, gradients} = 'values' in pending ? pending : await pending;
      batch.values.set(values, row);
      batch.gradients.set(gradients, row * size);
    }
    return batch;
  };
}

/** Any kind of target, as a density that takes its points a batch at a time. */
export function readTarget(where: string, target: Target): BatchDensity {
  const inFloat32 = (density: BatchDensity) => {
    checkPrecision(where);
    return Object.assign(density, {float32: true});
  };
  if (typeof target === 'function') {
    return inFloat32(rowByRow((theta) => differentiate(where, target, theta, [theta.length])));
  }
  const kinds = target as BatchedTarget & DifferentiatedTarget;
  if (typeof kinds?.valueAndGradient === 'function') {
    return rowByRow((theta) => readGradient(where, kinds, theta));
  }
  if (typeof kinds?.batched === 'function') {
    const batched = kinds.batched.bind(kinds);
    return inFloat32((points, count) =>
      differentiate(where, batched, points, [count, points.length / count]),
    );
  }
  const wanted = 'a function of a tensor, {batched} or {valueAndGradient}';
  return refuse(where, 'the target', wanted, target);
}
