import * as tf from '@tensorflow/tfjs';
import * as bayes from 'tfjs-bayes';
import {loadModel, saveModel} from 'tfjs-bayes/node';
import {leakedBy, onWasm} from '../support/backends';
import {expectClose, flat} from '../support/close';
import {normalTensor, temporaryDirectories} from '../support/models';
import {dense, stack, trained} from './models';

onWasm();
const newDirectory = temporaryDirectories();
const {layers} = tf;
const classesOf = (model) => model.layers.map((layer) => layer.getClassName());
const options = {samples: 8, seed: 1, noiseStd: 0};

async function expectFaithful(original, copy, x) {
  const {mean} = await bayes.predict(copy, x, {method: 'meanWeights', noiseStd: 0});
  expectClose(mean, original.predict(x));
  const drawn = await bayes.predict(copy, x, options);
  expect(Math.min(...flat(drawn.epistemicStd))).toBeGreaterThan(0);
  const directory = newDirectory();
  await saveModel(copy, directory);
  expect(await bayes.predict(await loadModel(directory), x, options)).toEqual(drawn);
  copy.compile({optimizer: tf.train.sgd(0.1), loss: 'meanSquaredError'});
  await bayes.fit(copy, x, tf.neg(mean), {seed: 1});
  expect((await bayes.predict(copy, x, options)).mean).not.toEqual(drawn.mean);
}

const text = (args = {}) =>
  trained(
    stack(
      layers.embedding({inputDim: 4, outputDim: 3, maskZero: true, inputLength: 3, name: 'words'}),
      layers.bidirectional({layer: layers.lstm({units: 2, ...args}), name: 'reader'}),
      layers.batchNormalization(),
      dense(1),
    ),
  );
const sentences = () =>
  tf.tensor([
    [1, 2, 0],
    [3, 1, 1],
  ]);

test.each([[['words', 'reader']], [(layer) => layer.getClassName() !== 'Dense']])(
  'layers of other kinds are wrapped when chosen by %p',
  async (choice) => {
    const original = text();
    const copy = await bayes.toBayesian(original, {layers: choice, prior: 'pretrained'});
    expect(classesOf(copy)).toEqual([
      'BayesVariational',
      'BayesVariational',
      'BatchNormalization',
      'Dense',
    ]);
    // Each weight w has σ = 0.1 w, and a prior N(w, 1).
    const stds = original.layers
      .slice(0, 2)
      .flatMap((layer) => layer.getWeights().flatMap(flat))
      .map((w) => 0.1 * w);
    expectClose(
      bayes.klDivergence(copy),
      stds.reduce((total, s) => total + (s * s - 1) / 2 - Math.log(s), 0),
    );
    await expectFaithful(original, copy, sentences());
  },
);

test('they are left alone by default, and DropConnect refuses them', async () => {
  expect(classesOf(await bayes.toBayesian(text()))).toEqual([
    'Embedding',
    'Bidirectional',
    'BatchNormalization',
    'BayesFlipoutDense',
  ]);
  await expect(
    bayes.toBayesian(text(), {method: 'dropConnect', layers: ['words']}),
  ).rejects.toThrow(/'words' is .*These can be converted/);
});

test("'dropout' keeps the dropout that a recurrent layer was trained with", async () => {
  const original = text({dropout: 0.3, recurrentDropout: 0.2});
  const copy = await bayes.toBayesian(original, {method: 'dropout'});
  expect(classesOf(copy)).toEqual([
    'Embedding',
    'BayesRecurrentDropout',
    'BatchNormalization',
    'Dense',
  ]);
  await expectFaithful(original, copy, sentences());
  expect(await leakedBy(() => bayes.predict(copy, [[1, 2, 3]], options))).toBe(0);
});

test('one mask serves all steps and rows of a draw, and each row of a training batch', async () => {
  const copies = {
    kernelInitializer: 'identity',
    recurrentInitializer: 'zeros',
    activation: 'linear',
  };
  const original = stack(
    layers.simpleRNN({
      ...copies,
      units: 20,
      inputShape: [4, 20],
      returnSequences: true,
      name: 'rnn',
    }),
  );
  const copy = await bayes.toBayesian(original, {
    method: 'dropout',
    layers: ['rnn'],
    rate: 0.5,
    seed: 1,
  });
  const distinct = (masks) => new Set(masks.map(String)).size;
  const x = tf.ones([3, 4, 20]);
  const draws = (await bayes.sample(copy, x, {samples: 50, seed: 1})).arraySync();
  expect(draws.map((draw) => distinct(draw.flat()))).toEqual(draws.map(() => 1));
  expect(distinct(draws)).toBe(50);
  expectClose(tf.mean(draws), 1, {absolute: 0.12});
  expect(new Set(flat(draws))).toEqual(new Set([0, 2]));
  const rows = copy.apply(x, {training: true}).arraySync();
  expect([rows.map(distinct), distinct(rows)]).toEqual([[1, 1, 1], 3]);
});

test("'dropout' trains a dilated convolution that has an activation", async () => {
  const convolution = {filters: 2, kernelSize: 2, dilationRate: 2, activation: 'relu'};
  const original = trained(
    stack(layers.conv2d({...convolution, inputShape: [5, 5, 1]}), layers.flatten(), dense(1)),
  );
  await expectFaithful(
    original,
    await bayes.toBayesian(original, {method: 'dropout', rate: 0.3}),
    normalTensor([2, 5, 5, 1]).mul(0.1),
  );
});

test('one wild weight does not widen the others', async () => {
  const original = trained(stack(dense(20, {inputDim: 1})));
  const [kernel, bias] = original.getWeights();
  const values = flat(kernel).with(7, 1e6);
  original.setWeights([tf.tensor([values]), bias]);
  const [layer] = (await bayes.toBayesian(original)).layers;
  expectClose(
    tf.softplus(layer.kernelRho.read()),
    values.map((w) => 0.1 * w),
  );
});

test('randomBias reaches the layers that have a bias', async () => {
  const original = trained(stack(dense(2, {inputDim: 1}), dense(1, {useBias: false})));
  await expectFaithful(
    original,
    await bayes.toBayesian(original, {randomBias: true}),
    tf.zeros([1, 1]),
  );
});
