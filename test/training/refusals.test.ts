import * as tf from '@tensorflow/tfjs';
import * as bayes from 'tfjs-bayes';
import {leakedBy, onWasm} from '../support/backends';
import {flat} from '../support/close';
import {toyData, toyModel, weightsOf} from '../support/models';

onWasm();

const {layers} = bayes;
const {x, y} = toyData(40);
const options = {epochs: 2, seed: 1};
const shared = (function* () {
  yield {xs: x, ys: y};
})();
const fail = () => Promise.reject(new Error('mine'));

test.each([
  ['fit', (model, ys) => bayes.fit(model, x, ys)],
  ['fitDataset', (model, ys) => bayes.fitDataset(model, [{xs: x, ys}], {numExamples: 5})],
  ['model.fit', (model, ys) => model.fit(tf.tensor(x), tf.tensor(ys))],
])('a second %s on a busy model is refused, and changes nothing', async (_, second) => {
  const [model, alone] = [toyModel(), toyModel()];
  const first = bayes.fit(model, x, y, options);
  const larger = y.map((row) => row.map((value) => 1000 * value));
  await expect(second(model, larger)).rejects.toThrow(/already being trained|is ongoing/);
  await Promise.all([first, bayes.fit(alone, x, y, options)]);
  expect(weightsOf(model)).toEqual(weightsOf(alone));
});

test('a model that shares trainable layers with a busy one is busy too', async () => {
  const model = toyModel();
  const twin = tf.model({inputs: model.inputs, outputs: model.outputs});
  twin.compile({optimizer: 'sgd', loss: bayes.losses.gaussianNll});
  const first = bayes.fit(model, x, y);
  await expect(bayes.fit(twin, x, y)).rejects.toThrow('already being trained');
  await first;
});

test.each([
  ...['onTrainBegin', 'onEpochBegin', 'onBatchEnd', 'onYield'].map((hook) => [
    hook,
    {callbacks: {[hook]: fail}, yieldEvery: 1e-9},
  ]),
  ['onProgress', {onProgress: fail}],
  ['onWarning', {onWarning: fail, validationBatchSize: 4}],
])('a rejection in %s rejects the call, and leaves no statistics or N behind', async (_, more) => {
  const model = toyModel({}, {optimizer: tf.train.sgd(0.01)});
  const state = () => [weightsOf(model), model.toJSON()];
  const before = state();
  const run = () => expect(bayes.fit(model, x, y, {batchSize: 2, ...more})).rejects.toThrow('mine');
  expect(await leakedBy(run)).toBe(0);
  expect(state()).toEqual(before);
});

test.each([
  ['onEpochEnd', {callbacks: {onEpochEnd: fail}}],
  ['onTrainEnd', {callbacks: {onTrainEnd: fail}}],
  ['onProgress', {onProgress: fail}],
  ['onWarning', {onWarning: fail, validationBatchSize: 4}],
])('a rejection in %s rejects fitEnsemble', async (_, more) => {
  const run = () =>
    expect(bayes.fitEnsemble((seed) => toyModel({seed}), x, y, more)).rejects.toThrow('mine');
  expect(await leakedBy(run)).toBe(0);
});

describe('a frozen trunk', () => {
  const freezeModel = (trunk) => (trunk.trainable = false);
  const freezeLayers = (trunk) => trunk.layers.forEach((layer) => (layer.trainable = false));
  const bare = {center: false, scale: false};

  test.each([
    ['batchNormalization', () => tf.layers.batchNormalization(), freezeModel],
    ['batchNormalization, layer by layer', () => tf.layers.batchNormalization(), freezeLayers],
    ['batchRenorm without γ and β', () => layers.batchRenorm(bare), freezeModel],
    [
      'a nested batchRenorm',
      () => tf.sequential({layers: [layers.batchRenorm({inputShape: [4]})]}),
      freezeModel,
    ],
    ['standardize', () => layers.standardize(), freezeModel],
  ])('with %s trains its members on the output that it keeps', async (name, make, freeze) => {
    const first = tf.layers.dense({inputShape: [3], units: 4, biasInitializer: 'ones'});
    const trunk = tf.sequential({layers: [first, make()]});
    freeze(trunk);
    const [before, seen, onWarning] = [flat(trunk.predict(tf.tensor(x))), [], jest.fn()];
    const build = (seed) => {
      const head = layers.gaussianHead({dimensions: 2, seed});
      const model = tf.sequential({layers: [trunk, head]});
      head.setCallHook((inputs) => seen.push(flat([inputs].flat()[0])));
      model.compile({optimizer: 'adam', loss: bayes.losses.gaussianNll});
      return model;
    };
    await bayes.fitEnsemble(build, x, y, {members: 2, batchSize: 40, shuffle: false, onWarning});
    expect([...seen, flat(trunk.predict(tf.tensor(x)))]).toEqual([before, before, before]);
    expect(onWarning).toHaveBeenCalledTimes(name === 'standardize' ? 1 : 0);
  });
});

test.each([
  ["has the unknown key 'weights'", [{xs: x, ys: y, weights: x}], {}],
  ['returned the same generator twice', () => shared, {}],
  ["unknown option 'sampleWeight'", [{xs: x, ys: y}], {sampleWeight: x}],
  ['must be a plain object', [{xs: x, ys: y}], {classWeight: new Map([[0, 2]])}],
  ['not one-hot classes', [{xs: x, ys: y}], {classWeight: {0: 1, 1: 2}}],
  ["got 'epochEnd'", [{xs: x, ys: y}], {callbacks: {epochEnd() {}}}],
  ['onEpochEnd must be a function', [{xs: x, ys: y}], {callbacks: {onEpochEnd: 3}}],
  ["yieldEvery must be one of 'auto'", [{xs: x, ys: y}], {yieldEvery: 'step'}],
])('fitDataset refuses: %s', async (message, data, more) => {
  await expect(bayes.fitDataset(toyModel(), data, {numExamples: 40, ...more})).rejects.toThrow(
    message,
  );
});

test.each([
  ['nothing is trained', {initialEpoch: 10, epochs: 5}],
  ['validationSplit is not used', {validationSplit: 0.1, validationData: [x, y]}],
  ['validationBatchSize is not used', {validationBatchSize: 4}],
])('warns: %s', async (message, more) => {
  const onWarning = jest.fn();
  await bayes.fit(toyModel(), x, y, {...more, onWarning});
  expect(onWarning.mock.calls).toEqual([[expect.stringContaining(message)]]);
});

test('fitDataset warns once each of an unused key and an unused validationBatchSize', async () => {
  const [model, onWarning] = [toyModel(), jest.fn()];
  const batches = [{xs: {[model.inputNames[0]]: x, id: x}, ys: y}];
  const validation = {validationData: batches, validationBatchSize: 4};
  await bayes.fitDataset(model, batches, {...options, ...validation, numExamples: 40, onWarning});
  expect(onWarning.mock.calls).toEqual([
    [expect.stringContaining('validationBatchSize is not used')],
    [expect.stringContaining("the key 'id', which is unused")],
  ]);
});

describe('cancelling', () => {
  function cancelAtStep8(model, then = () => {}) {
    const controller = new AbortController();
    const onBatchEnd = (batch) => {
      if (batch < 8) return;
      controller.abort(new Error('mine'));
      then();
    };
    const more = {batchSize: 4, signal: controller.signal, callbacks: {onBatchEnd}};
    return expect(bayes.fit(model, x, y, more)).rejects.toThrow('mine');
  }

  test('an epoch that has diverged does not keep its weights', async () => {
    const model = toyModel({}, {optimizer: tf.train.sgd(1e9)});
    const before = weightsOf(model);
    await cancelAtStep8(model);
    expect(weightsOf(model)).toEqual(before);
  });

  test('and disposing the model at once rejects with the reason', async () => {
    const model = toyModel();
    await cancelAtStep8(model, () => model.dispose());
  });
});
