import * as tf from '@tensorflow/tfjs';
import * as bayes from 'tfjs-bayes';
import {onWasm} from '../support/backends';
import {expectClose} from '../support/close';
import {weightsOf} from '../support/models';

onWasm();

const {layers} = bayes;

function scaled(first, head = layers.gaussianHead({dimensions: 1})) {
  const model = tf.sequential({layers: [...first, head]});
  model.compile({optimizer: tf.train.sgd(0), loss: bayes.losses.nll(model)});
  return model;
}

async function warningsOf(train) {
  const warnings = [];
  await train({onWarning: (message) => warnings.push(message)});
  return warnings;
}

/** Two columns, each with a mean of 0 and a standard deviation of 1. */
const x = Array.from({length: 200}, (_, i) => [(-1) ** i, (-1) ** (i >> 1)]);
const y = x.map(([a]) => 10 + 2 * a);
const tableModel = () => scaled([layers.standardize({inputShape: [2]})]);
const inBatches = (xs, ys) =>
  [0, 100].map((at) => ({xs: xs.slice(at, at + 100), ys: ys.slice(at, at + 100)}));

describe.each([
  ['fit', (model, xs, ys, options) => bayes.fit(model, xs, ys, {...options, batchSize: 100})],
  ['fitDataset', (model, xs, ys, options) => bayes.fitDataset(model, inBatches(xs, ys), options)],
])('%s', (_, fit) => {
  test.each([
    ['row 150, column 0 of y is 9999', x, y.with(150, 9999)],
    ['row 0, column 1 of x is 1000000', x.with(0, [1, 1e6]), y],
  ])('leaves a wild value out of the scale, and says that %s', async (message, xs, ys) => {
    const model = tableModel();
    const warnings = await warningsOf((options) => fit(model, xs, ys, options));
    expect(warnings).toEqual([expect.stringContaining(message)]);
    expectClose(weightsOf(model).slice(-4), [0, 0, 1, 1, 10, 2], {absolute: 0.02});
  });

  test('warns of an input column of 1.7e9 ± 10, with or without a standardize layer', async () => {
    const xs = x.map(([a, b]) => [a, 1.7e9 + 10 * b]);
    for (const model of [
      tableModel(),
      scaled(
        [tf.layers.dense({inputShape: [2], units: 1, kernelInitializer: 'zeros'})],
        layers.gaussianHead({dimensions: 1, targetMean: 0, targetScale: 1}),
      ),
    ]) {
      const warnings = await warningsOf((options) => fit(model, xs, y, {...options, epochs: 2}));
      expect(warnings).toEqual([
        expect.stringMatching(/column 1 of x runs from 1699999990 .* float32/),
      ]);
    }
  });
});

test.each([
  [1, 1.7e9, 10],
  [1, 1e6, 0.1],
  [0, 1.7e9, 1e6],
  [0, 2024, 0],
])('a tensor gets %i warnings for a column of %d ± %d', async (count, center, size) => {
  const xs = tf.tensor(x.map(([a, b]) => [a, center + size * b]));
  expect(await warningsOf((options) => bayes.fit(tableModel(), xs, y, options))).toHaveLength(
    count,
  );
});

test('a Student-t head expects outliers, and a wild validation row is not measured', async () => {
  const robust = scaled([], layers.studentTHead({inputShape: [2], dimensions: 1}));
  expect(await warningsOf((options) => bayes.fit(robust, x, y.with(3, 9999), options))).toEqual([]);
  const split = (options) =>
    bayes.fit(tableModel(), x, y.with(199, 9999), {...options, validationSplit: 0.1});
  expect(await warningsOf(split)).toEqual([]);
});

test('an ensemble warns once', async () => {
  const build = (seed) => scaled([], layers.gaussianHead({inputShape: [2], dimensions: 1, seed}));
  const train = (options) => bayes.fitEnsemble(build, x, y.with(3, 9999), {...options, members: 3});
  expect(await warningsOf(train)).toEqual([expect.stringContaining('row 3, column 0 of y')]);
});

describe('masked padding', () => {
  const sequences = (padding) =>
    [
      [90, 110, padding, padding],
      [110, 90, 110, 90],
    ].map((row) => row.map((value) => [value]));
  const masking = (maskValue) => tf.layers.masking({inputShape: [4, 1], maskValue});

  test.each([
    ['a standardize layer', 0, () => layers.standardize()],
    ['a standardize layer, under another mask value', -1, () => layers.standardize()],
    ['a time-distributed one', 0, () => tf.layers.timeDistributed({layer: layers.standardize()})],
  ])('is left out of %s, the head and the loss', async (_, padding, make) => {
    const head = layers.gaussianHead({dimensions: 1, kernelInitializer: 'zeros'});
    const model = scaled([masking(padding), make()], head);
    const {history} = await bayes.fit(model, sequences(padding), sequences(0));
    expectClose([weightsOf(model.layers[1]), weightsOf(head).slice(-2)], [100, 10, 100, 10]);
    expectClose(history.nll, (6 / 8) * (0.5 + Math.log(10 * Math.sqrt(2 * Math.PI))));
  });

  test('may hold targets that the head cannot take, also after an embedding and an LSTM', async () => {
    const embedding = tf.layers.embedding({
      inputShape: [3],
      inputDim: 3,
      outputDim: 2,
      maskZero: true,
    });
    const head = layers.logNormalHead({dimensions: 1});
    const model = scaled(
      [
        layers.variational({layer: embedding, inputShape: [3]}),
        tf.layers.lstm({units: 2, returnSequences: true}),
      ],
      head,
    );
    await bayes.fit(model, [[1, 2, 0]], [[[Math.E], [Math.E ** 5], [0]]]);
    expectClose(weightsOf(head).slice(-2), [3, 2]);
  });
});

test('standardize before masking gets a warning, since the padding is then lost', async () => {
  const model = tf.sequential({
    layers: [
      bayes.layers.standardize({inputShape: [2, 1]}),
      tf.layers.masking(),
      tf.layers.dense({units: 1}),
    ],
  });
  model.compile({optimizer: 'sgd', loss: 'meanSquaredError'});
  const [steps, warnings] = [[[[100], [0]]], []];
  await bayes.fit(model, steps, steps, {onWarning: (message) => warnings.push(message)});
  expect(warnings).toEqual([expect.stringContaining('Put the masking layer first')]);
});
