import * as tf from '@tensorflow/tfjs';
import * as bayes from 'tfjs-bayes';
import {leakedBy, onEachBackend, onWasm} from '../support/backends';
import {expectClose, flat} from '../support/close';
import {columnMoments, toyData, toyModel, weightsOf} from '../support/models';

const {x, y} = toyData(40);
const {layers} = bayes;

onEachBackend(() => {
  test('the same seeds give the same weights, and another seed does not', async () => {
    const run = async (seed) => {
      const model = toyModel();
      await bayes.fit(model, x, y, {epochs: 2, batchSize: 16, seed});
      return weightsOf(model);
    };
    expect(await run(0)).toEqual(await run(0));
    expect(await run(0)).not.toEqual(await run(1));
  });

  test('a convolutional network learns the spread of its images', async () => {
    const rng = new bayes.Rng(0);
    const spreads = Array.from({length: 48}, () => 0.5 + rng.uniform());
    const images = tf
      .tensor(rng.normals(48 * 36), [48, 6, 6, 1])
      .mul(tf.tensor(spreads, [48, 1, 1, 1]));
    const model = tf.sequential({
      layers: [
        layers.flipoutConv2d({inputShape: [6, 6, 1], filters: 3, kernelSize: 2, seed: 1}),
        layers.batchRenorm({momentum: 0.8}),
        tf.layers.leakyReLU({alpha: 0.1}),
        tf.layers.maxPooling2d({poolSize: 2}),
        tf.layers.globalAveragePooling2d({}),
        layers.gaussianHead({dimensions: 1, seed: 2}),
      ],
    });
    model.compile({optimizer: tf.train.adam(0.05), loss: bayes.losses.gaussianNll});
    await bayes.fit(model, images, spreads, {epochs: 25, batchSize: 24, seed: 3});
    const {mse} = bayes.regressionScores(
      await bayes.predict(model, images, {samples: 5, seed: 4}),
      spreads,
    );
    expect(mse).toBeLessThan(0.5 / 12); // Guessing gives 1/12.
  });
});

describe('fit', () => {
  onWasm();

  test('gets error bars right for targets near 3e5 and 1e-9, with no scaling by hand', async () => {
    const rng = new bayes.Rng(5);
    const simulate = (count) => {
      const inputs = Array.from({length: count}, () => [
        2000 + 300 * rng.normal(),
        1e-6 * rng.normal(),
      ]);
      const noisy = ([a, b], e) => [
        150 * a + 1e4 * e,
        1e-3 * b + 2e-10 * (0.8 * e + 0.6 * rng.normal()),
      ];
      return [inputs, inputs.map((row) => noisy(row, rng.normal()))];
    };
    const model = tf.sequential({
      layers: [
        layers.standardize({inputShape: [2]}),
        layers.flipoutDense({units: 16, activation: 'relu', seed: 1}),
        layers.gaussianHead({dimensions: 2, seed: 2}),
      ],
    });
    model.compile({optimizer: tf.train.adam(1e-2), loss: bayes.losses.gaussianNll});
    await bayes.fit(model, ...simulate(1024), {epochs: 80, batchSize: 128, seed: 3});

    const [xTest, yTest] = simulate(2000);
    const p = await bayes.predict(model, xTest, {samples: 30, seed: 4});
    const [first, between, , second] = columnMoments(
      p.aleatoricCovariance.map((m) => m.flat()),
    ).mean;
    expectClose([first ** 0.5, second ** 0.5], [1e4, 2e-10], {absolute: 0, relative: 0.15});
    expectClose(between / Math.sqrt(first * second), 0.8, {absolute: 0.08});
    expectClose(bayes.coverage(p, yTest, [0.683, 0.955]), [0.683, 0.955], {absolute: 0.06});

    const far = await bayes.predict(
      model,
      [
        [2000, 0],
        [8000, 2e-5],
      ],
      {seed: 4},
    );
    expect(far.epistemicStd[1][0]).toBeGreaterThan(5 * far.epistemicStd[0][0]);
  });

  test('logs nll and kl, which add up to the loss, and validates under fixed noise', async () => {
    const model = toyModel({}, {optimizer: tf.train.sgd(0), metrics: [bayes.metrics.mse]});
    const {history} = await bayes.fit(model, x, y, {epochs: 2, validationSplit: 0.25});
    expect(Object.keys(history).sort()).toEqual([
      'kl',
      'loss',
      'mse',
      'nll',
      'val_loss',
      'val_mse',
      'val_nll',
    ]);
    expectClose(history.kl, Array(2).fill(bayes.klDivergence(model) / 30));
    expectClose(
      history.loss,
      history.nll.map((nll, epoch) => nll + history.kl[epoch]),
    );
    expect(history.nll[0]).not.toBe(history.nll[1]);
    expect(history.val_loss[0]).toBe(history.val_loss[1]);
  });

  test('a run resumed with initialEpoch, validated or not, ends where a whole one does', async () => {
    const [whole, resumed] = [toyModel(), toyModel()];
    await bayes.fit(whole, x, y, {epochs: 3, seed: 1, validationData: [x, y]});
    await bayes.fit(resumed, x, y, {epochs: 1, seed: 1});
    await bayes.fit(resumed, tf.tensor(x), tf.tensor(y), {initialEpoch: 1, epochs: 3, seed: 1});
    expect(weightsOf(resumed)).toEqual(weightsOf(whole));
  });

  describe('statistics', () => {
    const scaled = (first, head = {}) => {
      const last = layers.gaussianHead({dimensions: 1, ...head});
      const model = tf.sequential({layers: [...first, last]});
      model.compile({optimizer: tf.train.sgd(0), loss: bayes.losses.gaussianNll});
      return model;
    };
    const inputs = [
      [5, 1],
      [5, 3],
      [5, 1000],
    ];

    test('come from the training rows of the first fit, and a constant column gives zeros', async () => {
      const model = scaled([layers.standardize({inputShape: [2]})]);
      await bayes.fit(model, inputs, [10, 30, 9000], {validationSplit: 0.3});
      await bayes.fit(model, inputs, [7, 8, 9]);
      expectClose(model.layers[0].apply(tf.tensor(inputs)), [0, -1, 0, 1, 0, 998]);
      expectClose(weightsOf(model).slice(-2), [20, 10]);
    });

    test('that were given, or copied from another model, stand', async () => {
      const model = scaled([layers.standardize({inputShape: [2]})], {targetMean: 0});
      model.layers[0].setWeights([tf.tensor([1, 2]), tf.tensor([3, 4])]);
      await bayes.fit(model, inputs.slice(0, 2), [10, 30]);
      expectClose(weightsOf(model).slice(-4), [1, 2, 3, 4, 0, 10]);
    });

    test('inside a model are those of what reaches the layer', async () => {
      const triple = tf.layers.dense({units: 1, weights: [tf.tensor([[0], [3]]), tf.tensor([7])]});
      const model = scaled([layers.standardize({inputShape: [2]}), triple, layers.standardize()]);
      await bayes.fit(model, inputs, [1, 2, 3]);
      expectClose(weightsOf(model.layers[2]), [7, 3]);
    });
  });

  test('takes several inputs and outputs, and validates each output rightly', async () => {
    const inputs = ['left', 'right'].map((name) => tf.input({shape: [1], name}));
    const outputs = inputs.map((input, i) =>
      tf.layers.activation({name: `out${i}`, activation: 'linear'}).apply(input),
    );
    const scale = tf.layers.dense({name: 'scaled', units: 1, kernelInitializer: 'ones'});
    const model = tf.model({inputs, outputs: [scale.apply(outputs[0]), outputs[1]]});
    model.compile({optimizer: tf.train.sgd(0), loss: 'meanSquaredError'});
    const data = [
      {right: [2, 2], left: [1, 1]},
      [
        [0, 0],
        [5, 5],
      ],
    ];
    const {history} = await bayes.fit(model, ...data, {validationData: data});
    expectClose(
      [history.nll, history.val_scaled_loss, history.val_out1_loss, history.val_loss],
      [10, 1, 9, 10],
    );
  });

  test('trains a classifier on integer labels', async () => {
    const layer = layers.flipoutDense({inputShape: [3], units: 2, activation: 'softmax', seed: 1});
    const model = tf.sequential({layers: [layer]});
    model.compile({
      optimizer: tf.train.adam(0.2),
      loss: 'sparseCategoricalCrossentropy',
      metrics: ['accuracy'],
    });
    const labels = x.map(([a]) => Number(a > 0));
    const {history} = await bayes.fit(model, x, labels, {
      epochs: 15,
      validationData: [x, labels],
      seed: 1,
    });
    expect(history.val_acc.at(-1)).toBeGreaterThan(0.8);
  });

  test('clipNorm bounds the joint norm of a step, for that fit alone', async () => {
    const model = toyModel({}, {optimizer: tf.train.sgd(1)});
    const stepLength = async (options) => {
      const before = model.getWeights(true).flatMap(flat);
      await bayes.fit(model, x, y, {batchSize: 40, seed: 1, ...options});
      return Math.hypot(
        ...model
          .getWeights(true)
          .flatMap(flat)
          .map((w, i) => w - before[i]),
      );
    };
    expectClose(await stepLength({clipNorm: 0.01}), 0.01, {relative: 1e-3});
    expect(await stepLength({})).toBeGreaterThan(0.1);
  });

  test('reports progress up to its total, and mixes kinds of callback', async () => {
    const [events, batches] = [[], []];
    await bayes.fit(toyModel(), x, y, {
      epochs: 2,
      onProgress: ({done, total}) => events.push(`${done}/${total}`),
      callbacks: [
        bayes.callbacks.klAnnealing({steps: 1}),
        {onBatchEnd: (_, logs) => batches.push({...logs})},
      ],
    });
    expect(events).toEqual(['1/4', '2/4', '3/4', '4/4']);
    expectClose(
      batches.map((b) => b.loss),
      batches.map((b) => b.nll + b.kl),
    );
  });

  test('cancelling rejects, keeps what was learned and leaks nothing', async () => {
    const [model, controller] = [toyModel(), new AbortController()];
    await bayes.fit(model, x, y);
    const before = weightsOf(model);
    const options = {epochs: 1000, signal: controller.signal, onProgress: () => controller.abort()};
    const run = () =>
      expect(bayes.fit(model, x, y, options)).rejects.toMatchObject({name: 'AbortError'});
    expect(await leakedBy(run)).toBe(0);
    expect(weightsOf(model)).not.toEqual(before);
  });

  test('divergence is an error, and leaves the weights of the last sound epoch', async () => {
    const model = toyModel({activation: 'relu'}, {optimizer: tf.train.sgd(0.01)});
    let sound;
    const callbacks = [
      bayes.callbacks.learningRateSchedule((step) => (step < 4 ? 0.01 : 1e30)),
      {onEpochEnd: () => (sound = weightsOf(model))},
    ];
    const run = () =>
      expect(bayes.fit(model, x, y, {epochs: 5, callbacks})).rejects.toThrow('diverged in epoch 3');
    expect(await leakedBy(run)).toBe(0);
    expect(weightsOf(model)).toEqual(sound);
  });

  test.each([
    ['x[7][1] is NaN', [x.with(7, [0, NaN, 0]), y]],
    ['y[2][0] is Infinity', [x, y.with(2, [Infinity, 0])]],
    ["x[1][0] must be a number, got '3'", [x.with(1, ['3', 0, 0]), y]],
    ['x[5] has length 2', [x.with(5, [0, 0]), y]],
    ['x has shape [40, 2], but the model needs [any, 3]', [y, y]],
    ['y has shape [40, 3], but the model needs [any, 2]', [x, x]],
    ['x and y must have equally many rows, got 40 and 39', [x, y.slice(1)]],
    ['x has no rows', [[], []]],
    ['validationData[1][0][0] is NaN', [x, y, {validationData: [[x[0]], [[NaN, 0]]]}]],
    ["unknown option 'epoch'", [x, y, {epoch: 3}]],
    ['epochs must be a positive integer, got 0', [x, y, {epochs: 0}]],
    ['validationSplit must be in [0, 1), got 20', [x, y, {validationSplit: 20}]],
    ['leaves none of 40 rows', [x, y, {validationSplit: 0.99}]],
    ["the loss 'meanSquaredError' would take", [x, y], {loss: 'meanSquaredError'}],
    ['the loss from tf.js would take', [x, y], {loss: tf.losses.huberLoss}],
    ["the metric 'mse' would take", [x, y], {metrics: ['mse']}],
  ])('refuses, with the weights whole: %s', async (message, args, compile = {}) => {
    const model = toyModel({}, compile);
    const before = weightsOf(model);
    expect(await leakedBy(() => expect(bayes.fit(model, ...args)).rejects.toThrow(message))).toBe(
      0,
    );
    expect(weightsOf(model)).toEqual(before);
  });

  test('refuses a model that is not compiled', async () => {
    const model = tf.sequential({layers: [layers.gaussianHead({inputShape: [3], dimensions: 2})]});
    await expect(bayes.fit(model, x, y)).rejects.toThrow('call model.compile');
  });
});
