import * as tf from '@tensorflow/tfjs';
import '@tensorflow/tfjs-backend-wasm';
import * as bayes from 'tfjs-bayes';
import * as sbi from 'tfjs-bayes/sbi';
import {BRIEF, simulate} from '../sbi/models';

// Not useBackend, which would replace the faulty kernel at once.
beforeAll(() => tf.setBackend('wasm'));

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

test('max pooling is refused on wasm until accelerate() has mended its gradient', async () => {
  for (const train of Object.values(trainers)) {
    await expect(train(pooling())).rejects.toThrow('Call bayes.accelerate()');
  }
  bayes.accelerate();
  for (const train of Object.values(trainers)) await train(pooling());
});

test.each(Object.keys(trainers))('%s refuses a 3-D convolution on wasm', async (name) => {
  await expect(trainers[name](volume())).rejects.toThrow('gradient of Conv3D is wrong');
});
