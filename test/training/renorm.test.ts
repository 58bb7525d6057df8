import * as tf from '@tensorflow/tfjs';
import * as bayes from 'tfjs-bayes';
import {leakedBy, onWasm} from '../support/backends';
import {expectClose} from '../support/close';
import {normalTensor, weightsOf} from '../support/models';

onWasm();

function normalized(args = {}) {
  const layer = bayes.layers.batchRenorm({inputShape: [1], ...args});
  const model = tf.sequential({layers: [layer]});
  model.compile({optimizer: tf.train.sgd(1e-12), loss: 'meanSquaredError'});
  return model;
}
const movingStatistics = (model) => weightsOf(model).slice(-2).flat();

test("the moving statistics move at the learning rate's share of its peak", async () => {
  const [model, means] = [normalized({momentum: 0.5}), []];
  const callbacks = [
    bayes.callbacks.learningRateSchedule((step) => 1e-12 * [1, 2, 1, 0][step]),
    {onBatchEnd: () => means.push(movingStatistics(model)[0])},
  ];
  await bayes.fit(model, [0, 2], [0, 0], {epochs: 4, callbacks});
  expectClose(means, [0.5, 0.75, 0.8125, 0.8125]);
});

test.each([
  ['r and d are clipped', {}],
  ['the limits are closed', {rMax: 1, dMax: 0}],
])('after a short run in which %s, prediction computes what training did', async (_, args) => {
  const [model, x] = [normalized(args), normalTensor([64, 1]).mul(10).add(100)];
  let trained;
  const callbacks = {onEpochEnd: () => (trained = weightsOf(model))};
  const run = () => bayes.fit(model, x, x, {batchSize: 64, epochs: 2, callbacks});
  expect(await leakedBy(run)).toBe(0);
  const predicted = model.predict(x);
  model.setWeights(trained.map((values) => tf.tensor(values)));
  expect(model.predict(x).mean().arraySync()).toBeGreaterThan(50);
  expectClose(predicted, model.apply(x, {training: true}), {absolute: 1e-3});
});

test('statistics within the limits stay as training left them', async () => {
  const model = normalized();
  await bayes.fit(model, [0, 4], [0, 0]);
  expectClose(movingStatistics(model), [0.02, 1.03]);
});
