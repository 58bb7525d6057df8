import * as tf from '@tensorflow/tfjs';
import * as bayes from 'tfjs-bayes';
import {toyData} from '../support/models';

export const {x, y} = toyData(24);

/** A model with every kind of state. Its batchRenorm lags far enough to be corrected at the end. */
export function resumable(optimizer: tf.Optimizer = tf.train.adam(0.01), units = 4, activation?) {
  const {layers} = bayes;
  const model = tf.sequential({
    layers: [
      layers.standardize({inputShape: [3]}),
      layers.flipoutDense({units, activation, biasInitializer: 'ones', seed: 1}),
      layers.batchRenorm({schedule: {start: 2, rMaxAt: 20, dMaxAt: 200}}),
      layers.mcDropout({rate: 0.1, seed: 2}),
      layers.gaussianHead({dimensions: 2, seed: 3}),
    ],
  });
  model.compile({optimizer, loss: bayes.losses.gaussianNll});
  return model;
}

export const schedules = () => [
  bayes.callbacks.learningRateSchedule((step) => 0.02 / (1 + step)),
  bayes.callbacks.klAnnealing({steps: 10}),
];

/** Three steps an epoch. */
export const train = (model, {callbacks = [], ...options} = {}) =>
  bayes.fit(model, x, y, {
    epochs: 5,
    batchSize: 8,
    seed: 1,
    ...options,
    callbacks: [...callbacks, ...schedules()],
  });
