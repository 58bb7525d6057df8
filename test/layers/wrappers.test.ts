import * as tf from '@tensorflow/tfjs';
import * as bayes from 'tfjs-bayes';
import {loadModel, saveModel} from 'tfjs-bayes/node';
import {leakedBy, onWasm} from '../support/backends';
import {expectClose, flat} from '../support/close';
import {
  columnMoments,
  constant,
  normalTensor,
  rhoOf,
  temporaryDirectories,
  weightsOf,
} from '../support/models';

onWasm();
const newDirectory = temporaryDirectories();
const {layers} = tf;
const {variational} = bayes.layers;
const stack = (...list) => tf.sequential({layers: list});
const drawsOf = async (model, x, samples = 3) => {
  const draws = await bayes.sample(model, x, {samples, seed: 1});
  return (await draws.data().finally(() => draws.dispose())).join();
};

/** Adds two inputs, each times a weight, and also returns the first product. */
class Blend extends layers.Layer {
  static className = 'Blend';
  build() {
    this.gains = ['a', 'b'].map((name) =>
      this.addWeight(name, [2], 'float32', tf.initializers.ones()),
    );
  }
  computeOutputShape([shape]) {
    return [shape, shape];
  }
  call(inputs) {
    const [a, b] = inputs.map((x, i) => tf.mul(x, this.gains[i].read()));
    return [tf.add(a, b), a];
  }
}
tf.serialization.registerClass(Blend);

const image = {filters: 2, kernelSize: 2};
const kinds = {
  lstm: [[3, 2], () => layers.lstm({units: 2})],
  gru: [[3, 2], () => layers.gru({units: 2, returnSequences: true})],
  bidirectional: [[3, 2], () => layers.bidirectional({layer: layers.simpleRNN({units: 2})})],
  'stacked cells': [
    [3, 2],
    () => layers.rnn({cell: [2, 3].map((units) => layers.gruCell({units}))}),
  ],
  embedding: [[3], () => layers.embedding({inputDim: 3, outputDim: 2})],
  depthwise: [[3, 3, 2], () => layers.depthwiseConv2d({kernelSize: 2})],
  separable: [[3, 3, 2], () => layers.separableConv2d(image)],
  transposed: [[3, 3, 2], () => layers.conv2dTranspose(image)],
  '3-D': [[3, 3, 3, 1], () => layers.conv3d(image)],
  'transposed 3-D': [[2, 2, 2, 1], () => layers.conv3dTranspose(image)],
  'batch normalization': [[2], () => layers.batchNormalization()],
  model: [[2], () => stack(layers.dense({units: 3, inputDim: 2}), layers.dense({units: 2}))],
};

describe.each(Object.entries(kinds))('variational around %s', (kind, [inputShape, make]) => {
  const rows = () =>
    kind === 'embedding'
      ? tf.tensor([
          [0, 1, 2],
          [2, 2, 0],
        ])
      : normalTensor([2, ...inputShape]);
  const modelOf = (args) =>
    stack(
      variational({layer: make(), inputShape, seed: 1, ...args}),
      layers.reshape({targetShape: [null]}),
    );

  test('computes the layer at its means, and has the closed-form KL on all that it learns', async () => {
    const model = modelOf({rhoInitializer: constant(rhoOf(0.5)), prior: {std: 2}});
    const {layer} = model.layers[0];
    const {mean} = await bayes.predict(model, rows(), {method: 'meanWeights', noiseStd: 0});
    expectClose(mean, layer.apply(rows()));
    const terms = layer
      .getWeights(true)
      .flatMap(flat)
      .map((w) => Math.log(4) + (0.25 + w * w) / 8 - 0.5);
    expectClose(
      bayes.klDivergence(model),
      terms.reduce((total, term) => total + term),
    );
  });

  test('trains every mean and ρ on the data, reloads, and leaks nothing', async () => {
    const x = rows();
    const leaked = await leakedBy(async () => {
      const model = modelOf({});
      const learned = () => model.getWeights(true).map((weight) => flat(weight).join());
      const [before, y] = [learned(), tf.tidy(() => normalTensor(model.predict(x).shape, 1))];
      model.compile({optimizer: 'adam', loss: 'meanSquaredError'});
      bayes.setKlScale(model, {numExamples: 2, beta: 0});
      await bayes.fit(model, x, y, {epochs: 2, seed: 1});
      expect(learned().filter((weight) => before.includes(weight))).toEqual([]);

      const directory = newDirectory();
      await saveModel(model, directory);
      const copy = await loadModel(directory);
      expect(await drawsOf(copy, x)).toBe(await drawsOf(model, x));
      expect(bayes.klDivergence(copy)).toBe(bayes.klDivergence(model));
      // tf.js keeps a nested model until it is disposed itself.
      const nested = kind === 'model' ? [model, copy].map(({layers}) => layers[0].layer) : [];
      for (const item of [model, copy, y, ...nested]) item.dispose();
    });
    expect(leaked).toBe(0);
  });

  if (kind === 'model') return;
  test('starts from the same weights for the same seed', () => {
    expect(weightsOf(modelOf({}))).toEqual(weightsOf(modelOf({})));
  });
});

test('draws have the variance of the weights, with or without the bias', async () => {
  for (const [randomBias, variance] of [
    [true, 1.5],
    [false, 1.25],
  ]) {
    const layer = layers.dense({units: 1, inputShape: [2]});
    const model = stack(variational({layer, randomBias, rhoInitializer: constant(rhoOf(0.5))}));
    const draws = await bayes.sample(
      model,
      [
        [1, 2],
        [1, 2],
      ],
      {samples: 2000, seed: 1},
    );
    const rows = draws.reshape([-1, 2]).arraySync();
    expectClose(columnMoments(rows).variance, [variance, variance], {relative: 0.08});
    expect(rows.every(([a, b]) => a === b)).toBe(true);
  }
});

test("a user's layer keeps its several inputs and outputs, and counts its KL once when shared", async () => {
  const [a, b] = [tf.input({shape: [2]}), tf.input({shape: [2]})];
  const blend = variational({layer: new Blend({}), numExamples: 10});
  const output = layers.concatenate().apply([...blend.apply([a, b]), ...blend.apply([b, a])]);
  const model = tf.model({inputs: [a, b], outputs: output});
  const x = [tf.tensor([[1, 2]]), tf.tensor([[0, 0]])];
  model.apply(x, {training: true});
  expectClose(tf.addN(model.calculateLosses()), bayes.klDivergence(model) / 10);
  const directory = newDirectory();
  await saveModel(model, directory);
  expect(await drawsOf(await loadModel(directory), x)).toBe(await drawsOf(model, x));
});

test('an initial state goes in, and the last state comes out', async () => {
  const [steps, state] = [tf.input({shape: [3, 2]}), tf.input({shape: [2]})];
  const layer = layers.gru({units: 2, returnState: true});
  const [, last] = variational({layer}).apply(steps, {initialState: [state]});
  const model = tf.model({inputs: [steps, state], outputs: last});
  const x = [normalTensor([2, 3, 2]), normalTensor([2, 2], 1)];
  const {mean} = await bayes.predict(model, x, {method: 'meanWeights', noiseStd: 0});
  expectClose(mean, layer.apply(x)[1]);
  const directory = newDirectory();
  await saveModel(model, directory);
  expect(await drawsOf(await loadModel(directory), x)).toBe(await drawsOf(model, x));
});

test('a mask passes from one wrapper into the next', async () => {
  const model = stack(
    variational({layer: layers.embedding({inputDim: 4, outputDim: 2, maskZero: true}), seed: 1}),
    variational({layer: layers.lstm({units: 2}), seed: 2}),
  );
  expect(await drawsOf(model, [[1, 3, 0, 0]])).toBe(await drawsOf(model, [[1, 3]]));
});

test('the KL counts once under TimeDistributed, beside the regularizer of the layer', () => {
  const layer = layers.dense({
    units: 1,
    kernelInitializer: 'ones',
    kernelRegularizer: tf.regularizers.l2({l2: 3}),
  });
  const model = stack(
    layers.timeDistributed({inputShape: [3, 2], layer: variational({layer, numExamples: 5})}),
  );
  model.apply(tf.ones([1, 3, 2]), {training: true});
  expectClose(tf.addN(model.calculateLosses()), 6 + bayes.klDivergence(model) / 5);
});

test('a trained layer can be wrapped, frozen and reloaded, and outlives the wrapper', async () => {
  const original = stack(layers.lstm({units: 2, inputShape: [3, 2]}));
  const x = normalTensor([1, 3, 2]);
  const expected = flat(original.predict(x));
  const model = stack(variational({layer: original.layers[0], prior: {mean: 'initial'}}));
  model.trainable = false;
  expect([model.trainableWeights.length, model.weights.length]).toEqual([0, 9]);
  const directory = newDirectory();
  await saveModel(model, directory);
  expect(await drawsOf(await loadModel(directory), x)).toBe(await drawsOf(model, x));
  model.dispose();
  expect(flat(original.predict(x))).toEqual(expected);
});

test('an embedding row that was never trained on is as uncertain as the prior', async () => {
  const model = stack(
    variational({layer: layers.embedding({inputDim: 5, outputDim: 3, inputLength: 1}), seed: 1}),
    layers.flatten(),
    bayes.layers.gaussianHead({dimensions: 1, seed: 2}),
  );
  model.compile({optimizer: 'adam', loss: bayes.losses.nll(model)});
  const ids = Array.from({length: 64}, (_, i) => [i % 4]);
  await bayes.fit(model, ids, ids, {epochs: 5, seed: 1});
  const std = (
    await bayes.predict(model, [[0], [1], [2], [3], [4]], {seed: 1})
  ).epistemicStd.flat();
  expect(std[4]).toBeGreaterThan(20 * Math.max(...std.slice(0, 4)));
});

test('layers that noise would not reach, or would reach twice, are refused', () => {
  class Cached extends layers.Layer {
    static className = 'Cached';
    build() {
      this.gain = this.addWeight('gain', [1], 'float32', tf.initializers.ones()).read();
    }
    call(x) {
      return tf.mul([x].flat()[0], this.gain);
    }
  }
  const run = (layer) => () => variational({layer}).apply(tf.ones([1, 2]));
  expect(run(new Cached({}))).toThrow('did not read its weights');
  expect(run(layers.reLU())).toThrow('has no weights');
  expect(run(bayes.layers.flipoutDense({units: 1}))).toThrow('already has Gaussian weights');
  expect(run(undefined)).toThrow('layer must be a tf.js layer');
  expect(() =>
    layers.bidirectional({layer: variational({layer: layers.lstm({units: 1})})}),
  ).toThrow('around the bidirectional');
});

test.each([
  ['a constraint', [2], () => layers.dense({units: 2, kernelConstraint: 'unitNorm'})],
  [
    'a depthwise regularizer',
    [2, 2, 1],
    () => layers.depthwiseConv2d({kernelSize: 2, depthwiseRegularizer: 'l1l2'}),
  ],
  [
    'cells with dropout',
    [3, 2],
    () => layers.rnn({cell: layers.gruCell({units: 2, dropout: 0.2})}),
  ],
])('a layer with %s trains, and is the same after loading', async (_, inputShape, make) => {
  const model = stack(variational({layer: make(), inputShape, seed: 1}));
  model.compile({optimizer: tf.train.adam(0.1), loss: 'meanSquaredError'});
  const x = normalTensor([5, ...inputShape]);
  await bayes.fit(model, x, tf.ones([5, ...model.outputShape.slice(1)]), {epochs: 2, batchSize: 3});
  const directory = newDirectory();
  await saveModel(model, directory);
  expectClose(weightsOf(await loadModel(directory)), weightsOf(model));
});
