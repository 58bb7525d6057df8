import * as tf from '@tensorflow/tfjs';
import * as bayes from 'tfjs-bayes';
import {sampleWeights} from 'tfjs-bayes/inference';
import * as node from 'tfjs-bayes/node';
import {leakedBy, onWasm} from '../support/backends';
import {temporaryDirectories} from '../support/models';

onWasm();

const newDirectory = temporaryDirectories();
const [x, y] = [
  [-1, 0, 1, 2, 3, 4],
  [-2.1, 0.2, 1.9, 4.2, 5.8, 8.1],
];
const line = () =>
  tf.sequential({
    layers: [
      tf.layers.dense({inputShape: [1], units: 1, weights: [tf.tensor([[2]]), tf.zeros([1])]}),
    ],
  });
const answer = (models) => bayes.predict(models, [0.5, 30], {seed: 1});

describe.each([
  ['laplace', () => bayes.laplace(line(), x, y)],
  [
    'sampleWeights',
    () => sampleWeights(line(), x, y, {warmup: 20, samples: 10, seed: 1, onWarning() {}}),
  ],
])('a posterior from %s', (_, make) => {
  let posterior;
  beforeAll(async () => (posterior = await make()));

  test.each([
    ['Model', (one) => one],
    ['Posterior', (one) => one],
    ['Ensemble', (one) => [one, one]],
  ])('comes back whole through save%s', async (kind, wrap) => {
    const [saved, directory] = [wrap(posterior), newDirectory()];
    await node[`save${kind}`](saved, directory);
    const leaked = await leakedBy(async () => {
      const loaded = await node[`load${kind}`](directory);
      expect(await answer(loaded)).toEqual(await answer(saved));
      for (const one of [loaded].flat()) one.dispose();
    });
    expect(leaked).toBe(0);
  });
});

test('loadPosterior says so when the folder holds only a model', async () => {
  const directory = newDirectory();
  await node.saveModel(line(), directory);
  await expect(node.loadPosterior(directory)).rejects.toThrow(/no posterior. Use loadModel/);
});
