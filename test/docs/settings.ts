// The variables that the docs' code blocks take for granted.
import * as tf from '@tensorflow/tfjs';
import * as bayes from 'tfjs-bayes';
import {advi} from 'tfjs-bayes/inference';
import {progressBar} from 'tfjs-bayes/node';
import * as plot from 'tfjs-bayes/plot';
import * as sbi from 'tfjs-bayes/sbi';

const rng = new bayes.Rng(0);
const table = (rows, columns) => Array.from({length: rows}, () => Array.from(rng.normals(columns)));

function regressor(inputs) {
  const layers = [
    bayes.layers.flipoutDense({inputShape: [inputs], units: 4, seed: 1}),
    bayes.layers.gaussianHead({dimensions: 1, seed: 2}),
  ];
  const model = tf.sequential({layers});
  model.compile({optimizer: 'adam', loss: bayes.losses.gaussianNll});
  return model;
}

const stock = (inputs, units, activation) =>
  tf.sequential({layers: [tf.layers.dense({inputShape: [inputs], units, activation})]});

function regression() {
  const [x, y] = [table(40, 8), table(40, 1)];
  const calibration = {version: 1, method: 'temperature', scale: 2};
  return {model: regressor(8), calibration, x, y, xVal: x, yVal: y, xTest: x, yTest: y};
}

function classification(inputs = 8) {
  const x = table(40, inputs);
  const labels = x.map((_, n) => n % 3);
  const model = tf.sequential({
    layers: [bayes.layers.flipoutDense({inputShape: [inputs], units: 3, activation: 'softmax'})],
  });
  return {model, x, labels, xVal: x, labelsVal: labels, xTest: x, labelsTest: labels};
}

function graphModel() {
  const input = {name: 'x', op: 'Placeholder', attr: {dtype: {type: 'DT_FLOAT'}}};
  const modelTopology = {
    versions: {producer: 1},
    node: [input, {name: 'features', op: 'Relu', input: ['x']}],
  };
  const url = {
    load: async () => ({modelTopology, weightSpecs: [], weightData: new ArrayBuffer(0)}),
  };
  const {x, labels} = classification();
  return {url, classes: 3, labels, x: tf.tensor(x), xTest: tf.tensor(x)};
}

const prior = sbi.boxUniform([-1], [1]);
const simulate = (count, simulator = ([a], rng) => [a + 0.3 * rng.normal()]) =>
  sbi.simulate(prior, simulator, {count, seed: count});
const posterior = async (seed) => sbi.npe(prior, await simulate(200), {epochs: 2, seed});
const noise = (_, rng) =>
  Array.from({length: 32}, () => Array.from({length: 32}, () => [rng.normal()]));

export const EVERYWHERE = {tf, bayes, sbi, advi, progressBar, ...plot};

/** Each applies to the blocks that hold its text. The first that does is used. */
export const SETTINGS = {
  loadGraphModel: graphModel,
  'inputShape: [784]': () => classification(784),
  'bayes.toBayesian': () => ({...classification(), model: stock(8, 3, 'softmax')}),
  predictClasses: classification,
  noiseStd: async () => ({
    ...regression(),
    noiseStd: 0.5,
    copy: await bayes.toBayesian(stock(8, 1), {method: 'flipout'}),
  }),
  simulateBatch: () => ({
    ...regression(),
    simulateBatch: () => ({xs: table(2, 8), ys: table(2, 1)}),
  }),
  readBatch: () => ({
    ...regression(),
    files: ['a', 'b'],
    readBatch: async () => tf.tensor(table(2, 8)),
  }),
  'await advi': () => ({logDensity: (p) => p.log().mul(3).add(tf.sub(1, p).log().mul(7)).sum()}),
  '{embedding}': async () => ({prior, data: await simulate(40, noise)}),
  syntheticLikelihood: async () => ({
    prior,
    regressor: regressor(1),
    first: await simulate(100),
    second: await simulate(300),
  }),
  'sbi.ensemble': async () => ({
    first: await posterior(1),
    second: await posterior(2),
    third: await posterior(3),
    x: [0],
  }),
  savePosterior: async () => ({posterior: await posterior(1)}),
  trianglePlot: () => ({
    samples: table(200, 3).map(([a, b, c]) => [
      2e-9 + 1e-10 * a,
      0.12 + 0.01 * b,
      0.05 * Math.abs(c),
    ]),
    mean: [2e-9, 0.12, 0.05],
    covariance: [
      [1e-20, 0, 0],
      [0, 1e-4, 0],
      [0, 0, 1e-4],
    ],
  }),
  '': regression,
};
