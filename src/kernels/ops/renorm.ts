import * as tf from '@tensorflow/tfjs-core';
import {asConstant, runOp} from '../../tfjs/op';
import {operation} from '../operation';

/** One value per channel, the last axis. */
export interface RenormState {
  gamma: tf.Tensor;
  beta: tf.Tensor;
  movingMean: tf.Tensor;
  movingVariance: tf.Tensor;
  epsilon: number;
}

export interface RenormLimits {
  rMax: number;
  dMax: number;
}

export interface Renormalized {
  output: tf.Tensor;
  /** The batch's statistics, for the moving averages: take no gradient through them. */
  mean: tf.Tensor;
  variance: tf.Tensor;
}

/** x − mean, the mean and the variance. Sums about x's first row keep their digits at any offset. */
function centre(x: tf.Tensor, axes: number[]): tf.Tensor[] {
  const firstRow = axes.map(() => 1);
  const origin = tf.reshape(tf.slice(x, 0, firstRow), [-1]);
  const shifted = tf.sub(x, origin);
  const offset = tf.mean(shifted, axes);
  const centred = tf.sub(shifted, offset);
  return [centred, tf.add(origin, offset), tf.mean(tf.square(centred), axes)];
}

/**
 * Batch renormalization in training (Ioffe 2017): γ·(r·(x − μ_B)/σ_B + d) + β, with r and d
 * constants to the gradient. Also returns the batch's mean and (biased) variance.
 */
export const renormalize = operation(
  (x: tf.Tensor, state: RenormState, {rMax, dMax}: RenormLimits): Renormalized => {
    const {gamma, beta, epsilon} = state;
    const axes = [...x.shape.keys()].slice(0, -1);
    const [centred, mean, variance] = asConstant(() => centre(x, axes));
    // The gradient is written out, which halves the passes over x that tf.js would make.
    const output = runOp({x, gamma, beta}, () => {
      const std = tf.sqrt(tf.add(variance, epsilon));
      const movingStd = tf.sqrt(tf.add(state.movingVariance, epsilon));
      const r = tf.clipByValue(tf.div(std, movingStd), 1 / rMax, rMax);
      const d = tf.clipByValue(tf.div(tf.sub(mean, state.movingMean), movingStd), -dMax, dMax);
      const scale = tf.div(tf.mul(gamma, r), std);
      return {
        value: tf.add(tf.mul(centred, scale), tf.add(tf.mul(gamma, d), beta)),
        save: [centred, std, scale, r, d],
        gradients: (dy, [centred, std, scale, r, d]) => {
          const [dShift, dGain] = [
            tf.sum(dy, axes),
            tf.div(tf.sum(tf.mul(dy, centred), axes), std),
          ];
          const rows = dy.size / std.size;
          const throughMoments = () =>
            tf.add(tf.mul(centred, tf.div(dGain, tf.mul(std, rows))), tf.div(dShift, rows));
          return {
            x: () => tf.mul(scale, tf.sub(dy, throughMoments())),
            gamma: () => tf.add(tf.mul(r, dGain), tf.mul(d, dShift)),
            beta: () => dShift,
          };
        },
      };
    });
    return {output, mean, variance};
  },
);

/** Normalization by the moving statistics, as in inference. */
export const normalize = operation((x: tf.Tensor, state: RenormState): tf.Tensor => {
  const scale = tf.mul(state.gamma, tf.rsqrt(tf.add(state.movingVariance, state.epsilon)));
  return tf.add(tf.mul(x, scale), tf.sub(state.beta, tf.mul(state.movingMean, scale)));
});

/** average + rate · (value − average), as a constant to any gradient. */
export const movingAverage = operation(
  (average: tf.Tensor, value: tf.Tensor, rate: number): tf.Tensor =>
    asConstant(() => tf.add(average, tf.mul(tf.sub(value, average), rate))),
);
