import * as tf from '@tensorflow/tfjs';
import '@tensorflow/tfjs-backend-wasm';
import * as bayes from 'tfjs-bayes';
import * as sbi from 'tfjs-bayes/sbi';
import '../support/backends';
import {BRIEF, simulate} from '../sbi/models';

// No test here calls useBackend, which would mend the gradients at once.
const prior = sbi.normal(0, 1);

function network(inputShape, ...layers) {
  const first = tf.layers.reshape({inputShape: [8], targetShape: inputShape});
  const last = [tf.layers.flatten(), tf.layers.dense({units: 1})];
  return tf.sequential({layers: [first, ...layers, ...last]});
}

const pooling = () =>
  network([8, 1], tf.layers.dense({units: 2}), tf.layers.maxPooling1d({poolSize: 2}));
const volume = () => network([2, 2, 2, 1], tf.layers.conv3d({filters: 1, kernelSize: 1}));

const simulator = ([theta], rng) => Array.from({length: 8}, () => theta + rng.normal());
const trainers = {
  async fit(model) {
    const {theta, x} = await simulate({prior, simulator}, 20);
    model.compile({optimizer: 'sgd', loss: 'meanSquaredError'});
    await bayes.fit(model, x, theta);
  },
  async npe(embedding) {
    await sbi.npe(prior, await simulate({prior, simulator}, 20), {...BRIEF, embedding});
  },
};

test.each([
  ['cpu', 'upSampling2d', {}],
  ['cpu', 'averagePooling2d', {poolSize: 2, padding: 'same'}],
  ['wasm', 'conv2d', {filters: 1, kernelSize: 2, dilationRate: 2, padding: 'same'}],
])('on %s, fit refuses %s %j before accelerate()', async (backend, kind, config) => {
  await tf.setBackend(backend);
  const refusal = new RegExp(`^fit: on the ${backend} backend.* ${kind} .*accelerate`, 'i');
  await expect(trainers.fit(network([4, 2, 1], tf.layers[kind](config)))).rejects.toThrow(refusal);
});

test('it takes those layers where tf.js is right', async () => {
  await tf.setBackend('wasm');
  const layers = [tf.layers.upSampling2d({}), tf.layers.averagePooling2d({poolSize: 2})];
  await expect(trainers.fit(network([4, 2, 1], ...layers))).resolves.toBeUndefined();
});

test('max pooling and 3-D convolution are refused on wasm until accelerate() mends them', async () => {
  await tf.setBackend('wasm');
  const runs = Object.values(trainers).flatMap((train) =>
    [pooling, volume].map((make) => () => train(make())),
  );
  for (const run of runs) await expect(run()).rejects.toThrow('Call bayes.accelerate()');
  bayes.accelerate();
  for (const run of runs) await run();
});
