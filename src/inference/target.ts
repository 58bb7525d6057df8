import * as tf from '@tensorflow/tfjs-core';
import {formatShape} from '../checks/data';
import {refuse} from '../checks/options';

/** A log density that brings its own gradient. It runs in float64 and needs no backend. */
export interface DifferentiatedTarget {
  valueAndGradient(theta: Float64Array): {value: number; gradient: ArrayLike<number>};
}

/** ln p(θ) up to a constant: a function that tf.js differentiates, or one with its own gradient. */
export type Target = ((theta: tf.Tensor1D) => tf.Tensor) | DifferentiatedTarget;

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

function fromTensors(where: string, target: (theta: tf.Tensor1D) => tf.Tensor): BatchDensity {
  const differentiate = tf.valueAndGrad((theta: tf.Tensor1D) => {
    const value: unknown = target(theta);
    if (value instanceof tf.Tensor) return value;
    const wanted = 'a scalar tensor (for plain numbers, pass {valueAndGradient} as the target)';
    return refuse(where, "the target's result", wanted, value);
  });
  const density = async (points: Float64Array, count: number) => {
    const size = points.length / count;
    const batch = {values: new Float64Array(count), gradients: new Float64Array(points.length)};
    for (let row = 0; row < count; row++) {
      const theta = new Float32Array(points.subarray(row * size, (row + 1) * size));
      const {value, grad} = tf.tidy(() => differentiate(tf.tensor1d(theta)));
      try {
        if (value.size !== 1) {
          throw new Error(
            `${where}: the target must return a scalar, got shape ${formatShape(value.shape)}. ` +
              'Add up its terms with tf.sum.',
          );
        }
        batch.values[row] = (await value.data())[0];
        batch.gradients.set(await grad.data(), row * size);
      } finally {
        tf.dispose([value, grad]);
      }
    }
    return batch;
  };
  return Object.assign(density, {float32: true});
}

function fromNumbers(where: string, target: DifferentiatedTarget): BatchDensity {
  return (points, count) => {
    const size = points.length / count;
    const batch = {values: new Float64Array(count), gradients: new Float64Array(points.length)};
    for (let row = 0; row < count; row++) {
      const result = target.valueAndGradient(points.slice(row * size, (row + 1) * size));
      if (typeof result?.value !== 'number') {
        refuse(where, "valueAndGradient's result", '{value: a number, gradient}', result);
      }
      if (result.gradient?.length !== size) {
        refuse(where, 'the gradient', `an array of length ${size}`, result.gradient);
      }
      batch.values[row] = result.value;
      batch.gradients.set(result.gradient, row * size);
    }
    return batch;
  };
}

/** Either kind of target, as a density that takes its points a batch at a time. */
export function readTarget(where: string, target: Target): BatchDensity {
  if (typeof target === 'function') return fromTensors(where, target);
  if (typeof target?.valueAndGradient === 'function') return fromNumbers(where, target);
  return refuse(where, 'the target', 'a function of a tensor or {valueAndGradient}', target);
}
