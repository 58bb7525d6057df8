import * as tf from '@tensorflow/tfjs-core';
import {runOp} from '../../tfjs/op';
import type {Renormalized, RenormLimits, RenormState} from '../renorm';
import {RenormFactors} from '../renorm-factors';
import {execute} from './backend';

/** Renormalization is batch normalization with γ·r for its scale and γ·d + β for its offset. */
export function renormalize(x: tf.Tensor, state: RenormState, limits: RenormLimits): Renormalized {
  const {gamma, beta, epsilon} = state;
  const channels = x.shape[x.rank - 1];
  const rows = x.size / channels;
  const images = x.rank === 4 ? x : tf.reshape(x, [rows, 1, 1, channels]);
  const attributes = (training: boolean) => ({U: 'float', epsilon, is_training: training});
  const normalize = (training: boolean, ...inputs: tf.Tensor[]) =>
    execute('FusedBatchNormV3', attributes(training), [images, ...inputs], 6);

  let mean!: Float32Array;
  let variance!: Float32Array;
  const output = runOp({images, gamma, beta}, () => {
    const none = tf.tensor1d([]);
    const [plain, batchMean, unbiased, ...reserved] = normalize(true, gamma, beta, none, none);
    mean = batchMean.dataSync<'float32'>();
    variance = unbiased.dataSync<'float32'>().map((value) => (value * (rows - 1)) / rows);
    const factors = new RenormFactors(mean, variance, state, limits);
    const [gain, shift] = [tf.tensor1d(factors.gain), tf.tensor1d(factors.shift)];
    const closed = limits.rMax === 1 && limits.dMax === 0;
    return {
      value: closed ? plain : normalize(false, gain, shift, batchMean, tf.tensor1d(variance))[0],
      save: [images, gain, ...reserved],
      gradients: (dy, saved) => {
        const [dx, dGain, dShift] = execute(
          'FusedBatchNormGradV3',
          attributes(true),
          [dy, ...saved],
          5,
        );
        return {
          images: () => dx,
          gamma: () => tf.tensor1d(factors.gammaGradient(dGain.dataSync(), dShift.dataSync())),
          beta: () => dShift,
        };
      },
    };
  });
  return {
    output: x.rank === 4 ? output : tf.reshape(output, x.shape),
    mean: tf.tensor1d(mean),
    variance: tf.tensor1d(variance),
  };
}
