import fs from 'node:fs';
import {join} from 'node:path';
import * as tf from '@tensorflow/tfjs';
import * as bayes from 'tfjs-bayes';
import {loadCheckpoint, saveCheckpoint} from 'tfjs-bayes/node';
import {leakedBy, onWasm} from '../support/backends';
import {temporaryDirectories, weightsOf} from '../support/models';
import {resumable, schedules, train, x, y} from './resumable';

onWasm();
const newDirectory = temporaryDirectories();

async function unbroken(options = {}, model = resumable()) {
  const {history} = await train(model, options);
  return {weights: weightsOf(model), history};
}

/** A new model that holds a checkpoint of `model`. */
async function throughFiles(model, copy = resumable()) {
  const directory = newDirectory();
  await saveCheckpoint(model, directory);
  return {copy, ...(await loadCheckpoint(directory, copy))};
}

test.each([
  ['onEpochEnd', 2, 2],
  ['onEpochBegin', 3, 2],
  ['onBatchBegin', 8, 2],
  ['onBatchEnd', 7, 2],
  ['onBatchEnd', 9, 2],
  ['onBatchEnd', 1, 0],
])('a run cancelled in %s, call %i, goes on to the same end', async (hook, call, initialEpoch) => {
  const [model, controller] = [resumable(), new AbortController()];
  let calls = 0;
  const callbacks = [{[hook]: () => ++calls === call && controller.abort()}];
  await expect(train(model, {callbacks, signal: controller.signal})).rejects.toThrow(/abort/);
  const {copy, ...progress} = await throughFiles(model);
  expect(progress.initialEpoch).toBe(initialEpoch);
  const expected = await unbroken();
  for (const one of [model, copy]) {
    const {history} = await train(one, {initialEpoch});
    expect(weightsOf(one)).toEqual(expected.weights);
    expect([...(progress.history.loss ?? []), ...history.loss]).toEqual(expected.history.loss);
  }
});

test.each([
  ['sgd', [0.01]],
  ['momentum', [0.01, 0.9]],
  ['adagrad', [0.01]],
  ['adadelta', [0.01]],
  ['adam', [0.01]],
  ['adamax', [0.01, 0.9, 0.999, null, 0.1]],
  ['rmsprop', [0.01, 0.9, 0.5]],
])('a finished run under %s goes on from a checkpoint', async (name, args) => {
  const build = () => resumable(tf.train[name](...args));
  const model = build();
  await train(model, {epochs: 2});
  const {copy, initialEpoch} = await throughFiles(model, build());
  expect(weightsOf(copy)).toEqual(weightsOf(model));
  await train(copy, {initialEpoch});
  expect(weightsOf(copy)).toEqual((await unbroken({}, build())).weights);
});

test('without a seed, the noise and the order of the rows go on where they were', async () => {
  const [model, copy, directory] = [resumable(), resumable(), newDirectory()];
  let saving;
  // Not awaited, so training goes on meanwhile.
  const onEpochEnd = (epoch) => void (epoch === 1 && (saving = saveCheckpoint(model, directory)));
  await train(model, {seed: undefined, callbacks: [{onEpochEnd}]});
  await saving;
  await train(copy, {
    seed: undefined,
    initialEpoch: (await loadCheckpoint(directory, copy)).initialEpoch,
  });
  expect(weightsOf(copy)).toEqual(weightsOf(model));
});

test('model.fit goes on with the same noise and optimizer', async () => {
  const model = resumable();
  const stockFit = (one) => one.fit(tf.tensor(x), tf.tensor(y), {batchSize: 8, shuffle: false});
  bayes.setKlScale(model, {numExamples: 24, beta: 0.5});
  await stockFit(model);
  const {copy} = await throughFiles(model);
  for (const one of [model, copy]) await stockFit(one);
  expect(weightsOf(copy)).toEqual(weightsOf(model));
});

const batches = [0, 8, 16].map((at) => ({
  xs: x.slice(at, at + 8),
  ys: y.slice(at, at + 8),
  sampleWeight: Array(8).fill(1 + at),
}));

test.each([
  ['a generator of unknown length', () => batches.values(), {}],
  ['epochs that end within a pass', batches, {batchesPerEpoch: 2}],
])('fitDataset goes on with %s', async (_, data, more) => {
  const run = (model, options) =>
    bayes.fitDataset(model, data, {
      numExamples: 24,
      epochs: 4,
      seed: 1,
      callbacks: schedules(),
      ...more,
      ...options,
    });
  const [whole, half] = [resumable(), resumable()];
  await run(whole, {});
  await run(half, {epochs: 2});
  const {copy, initialEpoch} = await throughFiles(half);
  await run(copy, {initialEpoch});
  expect(weightsOf(copy)).toEqual(weightsOf(whole));
});

describe('early stopping', () => {
  const scores = {onEpochEnd: (epoch, logs) => (logs.score = [3, 1, 2, 4, 0][epoch])};
  const stopper = () => bayes.callbacks.earlyStopping({monitor: 'score', patience: 2});

  test.each(
    [1, 2, 3].flatMap((epoch) => [
      [epoch, 'before'],
      [epoch, 'after'],
    ]),
  )('goes on from a checkpoint of epoch %i, saved %s it', async (at, order) => {
    const [model, copy, directory] = [resumable(), resumable(), newDirectory()];
    const save = {onEpochEnd: (epoch) => epoch === at && saveCheckpoint(model, directory)};
    await train(model, {
      callbacks: order === 'before' ? [scores, save, stopper()] : [scores, stopper(), save],
    });
    const [{initialEpoch}, second] = [await loadCheckpoint(directory, copy), stopper()];
    const {epoch} = await train(copy, {initialEpoch, callbacks: [scores, second]});
    expect([initialEpoch + epoch.length, second.bestEpoch]).toEqual([4, 1]);
    expect(weightsOf(copy)).toEqual(weightsOf(model));
  });

  test('goes on from the last weights, unless it has stopped the run', async () => {
    const model = resumable();
    await train(model, {epochs: 3, callbacks: [scores, stopper()]});
    const {history} = await train(model, {initialEpoch: 3, callbacks: [scores, stopper()]});
    expect(history.loss).toEqual([(await unbroken()).history.loss[3]]);
    const {epoch} = await train(model, {initialEpoch: 4, callbacks: [scores, stopper()]});
    expect(epoch).toEqual([4]);
  });
});

test('a checkpoint does not apply constraints once more', async () => {
  const build = () => {
    const kernelConstraint = tf.constraints.maxNorm({maxValue: 0.1});
    const layers = [
      tf.layers.dense({inputShape: [3], units: 2, kernelConstraint}),
      bayes.layers.flipoutDense({units: 2, kernelConstraint}),
    ];
    const model = tf.sequential({layers});
    model.compile({optimizer: 'sgd', loss: 'meanSquaredError'});
    return model;
  };
  const model = build();
  await bayes.fit(model, x, y);
  expect(weightsOf((await throughFiles(model, build())).copy)).toEqual(weightsOf(model));
});

test('weights that the user sets between two calls stand', async () => {
  const model = resumable();
  await train(model, {epochs: 1});
  model.setWeights(model.getWeights().map((weight) => tf.add(weight, 1)));
  const [set, seen] = [weightsOf(model), []];
  await train(model, {
    initialEpoch: 1,
    epochs: 2,
    callbacks: [{onTrainBegin: () => seen.push(weightsOf(model))}],
  });
  expect(seen).toEqual([set]);
});

describe('checkpoint files', () => {
  const edit = (name, change) => (directory) => {
    const path = join(directory, name);
    fs.writeFileSync(path, change(fs.readFileSync(path)));
  };
  const frozen = () => {
    const model = resumable();
    model.layers[1].trainable = false;
    model.compile({optimizer: 'adam', loss: bayes.losses.gaussianNll});
    return model;
  };
  const asSaved = () => {};

  test.each([
    ['Its layer 1 is BayesFlipoutDense [3, 4]', () => resumable(undefined, 5), asSaved],
    ['[4], activation relu.', () => resumable(undefined, 4, 'relu'), asSaved],
    ["its optimizer is Adam, and the model's is SGD", () => resumable(tf.train.sgd(1)), asSaved],
    ["its optimizer's beta1 is 0.9", () => resumable(tf.train.adam(0.01, 0.5)), asSaved],
    ['freeze the same layers', frozen, asSaved],
    ['is truncated', resumable, edit('checkpoint.bin', (bytes) => bytes.subarray(4))],
    [
      'was changed',
      resumable,
      edit('checkpoint.json', (text) => `${text}`.replace('"epoch":1', '"epoch":7')),
    ],
    ['is not a checkpoint', resumable, edit('checkpoint.json', () => 'null')],
    ['Update tfjs-bayes', resumable, edit('checkpoint.json', () => '{"version": 2}')],
    ['no such file', resumable, (directory) => fs.rmSync(directory, {recursive: true})],
  ])('a load changes and leaks nothing when it fails with: %s', async (message, build, damage) => {
    const [model, other, directory] = [resumable(), build(), newDirectory()];
    await train(model, {epochs: 1});
    await saveCheckpoint(model, directory);
    damage(directory);
    const before = weightsOf(other);
    const load = () => expect(loadCheckpoint(directory, other)).rejects.toThrow(message);
    expect(await leakedBy(load)).toBe(0);
    expect([weightsOf(other), other.optimizer.iterations]).toEqual([before, 0]);
  });

  test('overlapping saves leave one whole checkpoint, and nothing leaks', async () => {
    const [models, directory] = [[resumable(), resumable()], newDirectory()];
    for (const [i, model] of models.entries()) await train(model, {epochs: i + 1});
    const weights = models.map(weightsOf);
    const cycle = async () => {
      await Promise.all(models.map((model) => saveCheckpoint(model, directory)));
      const {initialEpoch} = await loadCheckpoint(directory, models[0]);
      expect(weightsOf(models[0])).toEqual(weights[initialEpoch - 1]);
    };
    expect(await leakedBy(cycle)).toBe(0);
    expect(fs.readdirSync(directory)).toEqual(['checkpoint.bin', 'checkpoint.json']);
  });

  test('a model that is being trained, or is not compiled, is refused', async () => {
    const [model, directory] = [resumable(), newDirectory()];
    await saveCheckpoint(model, directory);
    const callbacks = [{onEpochEnd: () => loadCheckpoint(directory, model)}];
    await expect(train(model, {callbacks})).rejects.toThrow('is being trained');
    const bare = tf.sequential({layers: [tf.layers.dense({inputShape: [1], units: 1})]});
    await expect(loadCheckpoint(directory, bare)).rejects.toThrow('call model.compile');
  });
});
