// Three unbiased ways to push a batch through a kernel W ~ N(mean, std²). They agree on each row's
// distribution and differ in how the rows' noise is correlated, and so in the gradient's variance.
import * as tf from '@tensorflow/tfjs-core';
import type {Rng} from '../../core/random/rng';
import type {LinearMap} from './linear-map';

interface NormalKernel {
  mean: tf.Tensor;
  std: tf.Tensor;
  bias?: tf.Tensor;
}

export type Estimator = (map: LinearMap, x: tf.Tensor, kernel: NormalKernel, rng: Rng) => tf.Tensor;

/** Keeps the square root's gradient finite for a row of zeros. */
const MIN_VARIANCE = 1e-16;

const jitter = (std: tf.Tensor, rng: Rng) =>
  tf.mul(std, tf.tensor(rng.normals(std.size), std.shape));

/** One kernel for the whole batch (Blundell et al. 2015). */
export const reparameterization: Estimator = (map, x, {mean, std, bias}, rng) =>
  map.product(x, tf.add(mean, jitter(std, rng)), bias);

/** One perturbation, whose signs each row flips in its own way (Wen et al. 2018). */
export const flipout: Estimator = (map, x, {mean, std, bias}, rng) => {
  const [inputSigns, outputSigns] = mean.shape.slice(-2).map((n) => rng.signs(x.shape[0] * n));
  return map.flipout(x, {mean, perturbation: jitter(std, rng), inputSigns, outputSigns}, bias);
};

/** Draws the outputs themselves, which are Gaussian given the inputs (Kingma et al. 2015). */
export const localReparameterization: Estimator = (map, x, {mean, std, bias}, rng) => {
  const variance = map.product(tf.square(x), tf.square(std));
  return tf.add(map.product(x, mean, bias), jitter(tf.sqrt(tf.add(variance, MIN_VARIANCE)), rng));
};
