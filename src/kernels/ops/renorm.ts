import * as tf from '@tensorflow/tfjs-core';
import {asConstant} from '../../tfjs/op';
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

/**
 * Batch renormalization in training (Ioffe 2017): γ·(r·(x − μ_B)/σ_B + d) + β, with r and d
 * constants to the gradient. Also returns the batch's mean and (biased) variance.
 */
export const renormalize = operation(
  (x: tf.Tensor, state: RenormState, limits: RenormLimits): Renormalized => {
    const {rMax, dMax} = limits;
    const axes = [...x.shape.keys()].slice(0, -1);
    // Sums about one of the values keep their digits, however far from zero the values lie.
    const origin = asConstant(() =>
      tf.reshape(
        tf.slice(
          x,
          0,
          axes.map(() => 1),
        ),
        [-1],
      ),
    );
    const shifted = tf.sub(x, origin);
    const offset = tf.mean(shifted, axes);
    const centred = tf.sub(shifted, offset);
    const [mean, variance] = [tf.add(origin, offset), tf.mean(tf.square(centred), axes)];
    const std = tf.sqrt(tf.add(variance, state.epsilon));
    const movingStd = tf.sqrt(tf.add(state.movingVariance, state.epsilon));
    const r = asConstant(() => tf.clipByValue(tf.div(std, movingStd), 1 / rMax, rMax));
    const d = asConstant(() =>
      tf.clipByValue(tf.div(tf.sub(mean, state.movingMean), movingStd), -dMax, dMax),
    );
    const corrected = tf.add(tf.mul(centred, tf.div(r, std)), d);
    return {output: tf.add(tf.mul(corrected, state.gamma), state.beta), mean, variance};
  },
);

/** Normalization by the moving statistics, as in inference. */
export function normalize(x: tf.Tensor, state: RenormState): tf.Tensor {
  const scale = tf.mul(state.gamma, tf.rsqrt(tf.add(state.movingVariance, state.epsilon)));
  return tf.add(tf.mul(x, scale), tf.sub(state.beta, tf.mul(state.movingMean, scale)));
}

/** average + rate · (value − average), as a constant to any gradient. */
export const movingAverage = operation(
  (average: tf.Tensor, value: tf.Tensor, rate: number): tf.Tensor =>
    asConstant(() => tf.add(average, tf.mul(tf.sub(value, average), rate))),
);
