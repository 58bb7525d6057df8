// Each kind of file that a user can save: how to make one, and what it answers once it is opened.
// Noise may differ between releases, so an answer that is random has a `tolerance`.
import {copyFileSync, mkdtempSync, readFileSync, rmSync, writeFileSync} from 'node:fs';
import {tmpdir} from 'node:os';
import {join} from 'node:path';
import * as tf from '@tensorflow/tfjs';
import * as bayes from 'tfjs-bayes';
import {nuts, sampleWeights} from 'tfjs-bayes/inference';
import * as node from 'tfjs-bayes/node';
import * as sbi from 'tfjs-bayes/sbi';
import {HEADS, sequences, withHead} from './models';
import {convolutional, trainOnWaves} from './muon';

export const read = (path) => JSON.parse(readFileSync(path, 'utf8'));
export const write = (path, value) => writeFileSync(path, `${JSON.stringify(value)}\n`);

const {x, y} = sequences(24);
const labels = y.map((count) => Math.min(count - 1, 2));
const queries = sequences(2).x;
const MEAN = {method: 'meanWeights'};

async function moments(model, options = {}) {
  const {mean, covariance} = await bayes.predict(model, queries, options);
  return [mean, covariance];
}

/** Posteriors predict in closed form or from all their stored draws, so they need no options. */
const predicting = (make, options = {}) => ({
  save: async (path) => node.saveModel(await make(), path),
  answer: async (path) => moments(await node.loadModel(path), options),
});

const classifying = (make) => ({
  ...predicting(make),
  answer: async (path) =>
    (await bayes.predictClasses(await node.loadModel(path), queries, MEAN)).probabilities,
});

const inJson = (make, answer) => ({
  save: async (path) => write(path, await make()),
  answer: (path) => answer(read(path)),
});

async function trained(model, targets = y) {
  await bayes.fit(model, x, targets, {epochs: 2, seed: 1});
  return model;
}

async function calibrated(models, targets = y) {
  await bayes.calibrate(models, x, targets, {seed: 1});
  return models;
}

function plain(last = {units: 1}, hidden = []) {
  const dense = (options, i) =>
    tf.layers.dense({...options, kernelInitializer: tf.initializers.glorotNormal({seed: i + 1})});
  const layers = [...hidden.map((units) => ({units, activation: 'tanh'})), last].map(dense);
  return tf.sequential({layers: [tf.layers.flatten({inputShape: [3, 1]}), ...layers]});
}

const SOFTMAX = {units: 3, activation: 'softmax'};

async function converted(model, loss, options = {}) {
  const copy = await bayes.toBayesian(model, {...options, seed: 1});
  copy.compile({optimizer: tf.train.adam(1e-2), loss});
  return copy;
}

const fromKeras = (name) => ({
  ...predicting(() => node.loadModel(join(__dirname, '../convert/keras/models', name))),
  async answer(path) {
    const model = await node.loadModel(path);
    const ones = model.inputs.map(({shape}) => tf.ones([1, ...shape.slice(1).map((n) => n ?? 3)]));
    return [model.predict(ones)].flat().map((output) => output.arraySync());
  },
});

const MODELS = {
  ...Object.fromEntries(
    HEADS.map((head) => [`heads/${head}`, predicting(() => trained(withHead(head)), MEAN)]),
  ),
  'learned-noise': predicting(
    async () => trained(await converted(plain(), 'meanSquaredError')),
    MEAN,
  ),
  'recurrent-dropout': predicting(async () => {
    const gru = tf.layers.gru({inputShape: [3, 1], units: 2, recurrentDropout: 0.2});
    const model = tf.sequential({layers: [gru, tf.layers.dense({units: 1})]});
    return trained(await converted(model, 'meanSquaredError', {method: 'dropout'}));
  }, MEAN),
  // These have the layers that stand in for Keras's own.
  'keras-branches': fromKeras('keras3-branches'),
  'keras-sequences': fromKeras('keras3-sequences'),
};

const CHECKPOINTS = {
  checkpoint: {
    save: async (path) => node.saveCheckpoint(await trained(withHead(HEADS[0])), path),
    async answer(path) {
      const model = withHead(HEADS[0], 2);
      return [(await node.loadCheckpoint(path, model)).initialEpoch, await moments(model, MEAN)];
    },
  },
  // The next epoch's weights show that the optimizer's state came back.
  'optimizer-state': {
    async save(path) {
      const model = convolutional(bayes.optimizers.muon(0.01));
      await trainOnWaves(model, {epochs: 2});
      await node.saveCheckpoint(model, path);
    },
    async answer(path) {
      const model = convolutional(bayes.optimizers.muon(0.01));
      const {initialEpoch} = await node.loadCheckpoint(path, model);
      return trainOnWaves(model, {initialEpoch, epochs: 3});
    },
  },
};

const laplaceWith = (curvature, units = 2) =>
  predicting(() => bayes.laplace(plain({units: 1}, [units]), x, y, {curvature, noiseStd: 1}));

const classLaplace = predicting(() =>
  bayes.fitLaplace(plain(SOFTMAX, [2]), x, labels, {epochs: 50, seed: 1}),
);

const WEIGHT_POSTERIORS = {
  laplace: predicting(() => bayes.fitLaplace(plain(), x, y, {seed: 1})),
  'laplace-few-rows': laplaceWith('full', 8),
  'laplace-matrix-free': laplaceWith('matrixFree'),
  'laplace-kronecker': laplaceWith('kronecker'),
  'laplace-diagonal': laplaceWith('diagonal'),
  'laplace-classes': {
    ...classLaplace,
    async answer(path) {
      const posterior = await node.loadModel(path);
      const {probabilities} = await bayes.predictClasses(posterior, queries, MEAN);
      return [probabilities, posterior.logEvidence];
    },
  },
  // Only draws read a classifier's curvature and their own scale.
  'laplace-class-draws': {
    ...classLaplace,
    async answer(path) {
      const options = {samples: 20_000, seed: 1};
      const p = await bayes.predictClasses(await node.loadModel(path), queries, options);
      return [p.probabilities, p.mutualInformation];
    },
    tolerance: {absolute: 0.015}, // Seeds scatter by up to 0.003.
  },
  'sampled-weights': predicting(() =>
    sampleWeights(plain(), x, y, {warmup: 50, samples: 10, seed: 1}),
  ),
  'weight-draws': predicting(
    () => {
      const model = plain();
      const draws = [1, 2, 4].map((k) => model.getWeights().map((weights) => weights.mul(k)));
      return bayes.weightDraws(model, draws);
    },
    {noiseStd: 1},
  ),
};

const spread = {mean: y.map(() => [2]), std: y.map((_, n) => [1 + (n % 3)])};
const groups = y.map((_, n) => (n % 2 ? 'north' : 'south'));
const guesses = {
  probabilities: labels.map((_, n) => [0.1, 0.6, 0.3].map((_, k, p) => p[(k + n) % 3])),
};
const intervals = {quantiles: y.map((_, n) => [[1.5, 2, 2.5 + (n % 3)]]), levels: [0.1, 0.5, 0.9]};

const setsWith = (options) =>
  inJson(
    () => bayes.fitConformalSets(guesses, labels, {level: 0.5, ...options}),
    (rule) => bayes.conformalSets(guesses, rule).slice(0, 3),
  );

const CALIBRATIONS = {
  'calibrated-model': predicting(async () => calibrated(await trained(withHead(HEADS[0]))), MEAN),
  'calibrated-ensemble': predicting(
    async () => calibrated([1, 2].map((seed) => withHead('gaussianHead', seed))),
    MEAN,
  ),
  'calibrated-posterior': predicting(async () =>
    calibrated(await bayes.laplace(plain(), x, y, {noiseStd: 0.2})),
  ),
  'calibrated-classifier': classifying(async () =>
    calibrated(await converted(plain(SOFTMAX), 'sparseCategoricalCrossentropy'), labels),
  ),
  'group-calibration.json': inJson(
    () => bayes.fitCalibration(spread, y, {groups}),
    (calibration) => bayes.applyCalibration(spread, calibration, {groups}).std.slice(0, 2),
  ),
  'quantile-calibration.json': inJson(
    () => bayes.fitCalibration(intervals, y),
    (calibration) => bayes.applyCalibration(intervals, calibration).slice(0, 2),
  ),
  'class-calibration.json': inJson(
    () => bayes.fitClassCalibration(guesses, labels),
    (calibration) => bayes.applyCalibration(guesses, calibration).probabilities[0],
  ),
  'conformal-sets.json': setsWith({}),
  'conformal-sets-per-class.json': setsWith({perClass: true}),
};

const prior = sbi.boxUniform([-1], [1]);
const noisy = ([a], rng) => [a + 0.3 * rng.normal()];
const counting = ([a], rng) => [...noisy([a], rng), Math.floor(2 + a + rng.uniform())];
const failing = ([a], rng) => (rng.uniform() < (1 + a) / 3 ? [NaN] : noisy([a], rng));
const features = () =>
  tf.sequential({
    layers: [
      tf.layers.dense({
        inputShape: [1],
        units: 1,
        kernelInitializer: tf.initializers.constant({value: 0.7}),
      }),
    ],
  });
const simulated = (simulator) => sbi.simulate(prior, simulator, {count: 500, seed: 1});
const SMALL = {hiddenUnits: 8, transforms: 2, epochs: 10, seed: 1};
const THETAS = [[-0.5], [0.1], [0.7]];

const inferring = (make, observation = [0.2]) => ({
  ...predicting(make),
  answer: async (path) => (await node.loadPosterior(path)).logProb(THETAS, observation),
});

const SIMULATORS = {
  posterior: inferring(async () => sbi.npe(prior, await simulated(noisy), SMALL)),
  maf: inferring(async () => sbi.npe(prior, await simulated(noisy), {...SMALL, flow: 'maf'})),
  embedding: inferring(async () =>
    sbi.npe(prior, await simulated(noisy), {...SMALL, embedding: features()}),
  ),
  summary: inferring(async () =>
    sbi.syntheticLikelihood(prior, await simulated(noisy), {summary: features()}),
  ),
  'failed-runs': inferring(async () => sbi.nle(prior, await simulated(failing), SMALL)),
  nle: inferring(async () => sbi.nle(prior, await simulated(counting), SMALL), [0.2, 2]),
  'synthetic-likelihood': inferring(async () =>
    sbi.syntheticLikelihood(prior, await simulated(noisy)),
  ),
  'posterior-ensemble': inferring(async () => {
    const data = await simulated(noisy);
    const [first, second] = [SMALL, {...SMALL, seed: 2}];
    return sbi.ensemble([await sbi.npe(prior, data, first), await sbi.npe(prior, data, second)]);
  }),
  'flow.json': inJson(
    async () => {
      const data = await simulated(noisy);
      return sbi.fitFlow(data.theta, data.x, SMALL);
    },
    (json) => sbi.flowFromJSON(json).logProb(THETAS, THETAS),
  ),
  'simulations.jsonl': {
    save: (path) =>
      sbi.simulate(prior, noisy, {count: 5, seed: 1, store: node.simulationStore(path)}),
    async answer(path) {
      // A store is opened for writing, and a run that it lacked would come out as 0.
      const copy = join(mkdtempSync(join(tmpdir(), 'saved-')), 'runs.jsonl');
      copyFileSync(path, copy);
      const store = node.simulationStore(copy);
      const data = await sbi.simulate(prior, () => [0], {count: 5, seed: 1, store});
      rmSync(join(copy, '..'), {recursive: true});
      return [data.theta, data.x];
    },
  },
};

const CHAINS = {
  getdist: {
    async save(path) {
      const options = {initial: [0, 1], chains: 2, warmup: 50, samples: 5, seed: 1};
      const result = await nuts((z) => tf.sum(tf.square(z)).mul(-0.5), options);
      await node.saveGetDist(result, join(path, 'run'));
    },
    async answer(path) {
      const {samples, weights} = await node.loadGetDist(join(path, 'run'));
      return [samples, weights];
    },
  },
};

/** By their paths in a release's folder. */
export const KINDS = {
  ...MODELS,
  ...CHECKPOINTS,
  ...WEIGHT_POSTERIORS,
  ...CALIBRATIONS,
  ...SIMULATORS,
  ...CHAINS,
};
