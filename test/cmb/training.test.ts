import {createHash} from 'node:crypto';
import fs from 'node:fs';
import {tmpdir} from 'node:os';
import {join} from 'node:path';
import * as tf from '@tensorflow/tfjs';
import * as bayes from 'tfjs-bayes';
import {buildNetwork} from '../../examples/cmb/networks';
import {drawTargets} from '../../examples/cmb/reproduce/draws';
import {evaluate} from '../../examples/cmb/reproduce/evaluate';
import {cell} from '../../examples/cmb/reproduce/plan';
import {pool, predictor} from '../../examples/cmb/reproduce/predict';
import {cutOutView, MapSet, train} from '../../examples/cmb/training';
import {sampleMoments} from '../../src/core/math/statistics';
import {onWasm} from '../support/backends';
import {expectClose} from '../support/close';

onWasm();
const root = fs.mkdtempSync(join(tmpdir(), 'cmb training '));
afterAll(() => fs.rmSync(root, {recursive: true}));

const training = new MapSet(cutOutView(40), 0, 'training', 20);
const recipe = {epochs: 4, stepsPerEpoch: 7, batchSize: 4, learningRate: 1e-3, seed: 0};

test.each([
  ['vgg', 'flipout', 'muon'],
  ['vgg', 'dropout', 'adam'],
  ['spectrogram', 'flipout', 'muon'],
])(
  '%s with %s and %s goes on from a checkpoint to the same weights',
  async (network, method, optimizer) => {
    async function trained(checkpoint, onProgress = () => {}) {
      const cutOuts = optimizer === 'muon';
      const model = buildNetwork({network, method, size: 32, seed: 0, steps: 28, cutOuts});
      const {history} = await train(
        model,
        {...recipe, optimizer},
        {training, checkpoint, onProgress},
      );
      const weights = model.getWeights().map((weight) => weight.dataSync());
      return {history, weights: createHash('sha256').update(weights.join()).digest('hex')};
    }
    const checkpoint = join(root, network, method);
    function stop({done}) {
      if (done === 17) throw new Error('Stopped.');
    }
    await expect(trained(checkpoint, stop)).rejects.toThrow('Stopped.');
    const steps = [];
    const resumed = await trained(checkpoint, ({total}) => steps.push(total));
    expect(new Set(steps)).toEqual(new Set([14]));
    expect(resumed).toEqual(await trained());
    expect(await trained(checkpoint)).toEqual(resumed);
  },
);

test('two pooled predictions are the prediction from all their draws', () => {
  const rng = new bayes.Rng(4);
  const means = Array.from({length: 6}, () => [[rng.normal(), rng.normal()]]);
  const covariances = means.map((_, t) => [
    [
      [1 + t, 0.3],
      [0.3, 2],
    ],
  ]);
  const [a, b] = [0, 3].map((t) =>
    bayes.decompose(means.slice(t, t + 3), covariances.slice(t, t + 3)),
  );
  const [pooled, whole] = [pool(a, b), bayes.decompose(means, covariances)];
  for (const field of Object.keys(whole)) expectClose(pooled[field].flat(2), whole[field].flat(2));
});

function noisyModel() {
  const rhoInitializer = tf.initializers.constant({value: -1});
  const layers = [
    bayes.layers.flipoutDense({inputShape: [2], units: 4, rhoInitializer, seed: 1}),
    bayes.layers.gaussianHead({dimensions: 3, seed: 2}),
  ];
  return tf.sequential({layers});
}
const onePoint = new MapSet({shape: [2], simulate: () => Float32Array.of(2, -2)}, 0, 'test', 1);

test('doubling the draws reaches the prediction of many, where two fall short', async () => {
  const model = noisyModel();
  const many = await bayes.predict(model, [[2, -2]], {samples: 20_000, seed: 1});
  const predict = predictor(model, {samples: 2, seed: 0}, join(root, 'parts'), () => {});
  const errorAt = async (doublings) =>
    Math.abs((await predict(onePoint, doublings)).epistemicStd[0][0] / many.epistemicStd[0][0] - 1);
  expect(await errorAt(0)).toBeGreaterThan(0.1);
  expect(await errorAt(10)).toBeLessThan(0.05);
});

test('a cell’s draws are doubled until twice as many move neither NLL by 0.02', async () => {
  const view = {shape: [2], simulate: (_, rng) => rng.normals(2).map((value) => 2 * value)};
  const [validation, test] = ['validation', 'test'].map((name) => new MapSet(view, 0, name, 300));
  for (const maps of [validation, test]) maps.keep(() => {});
  const scored = (settles) =>
    evaluate(
      noisyModel(),
      cell('vgg', 'flipout'),
      {validation, test},
      {
        draws: {samples: 2, seed: 0},
        settles,
        folder: join(root, `settles ${settles}`),
        onProgress() {},
      },
    );
  const [fixed, settled] = [await scored(false), await scored(true)];
  expect([fixed.samples, fixed.twiceTheDraws]).toEqual([2, undefined]);
  expect(settled.samples).toBeGreaterThan(2);
  for (const kind of ['uncalibrated', 'calibrated'])
    expect(Math.abs(settled.twiceTheDraws[kind].nll - settled[kind].nll)).toBeLessThan(0.02);
});

test('draws of the targets have the calibrated moments', async () => {
  const [model, options] = [noisyModel(), {samples: 20_000, seed: 3}];
  const {mean, covariance} = await bayes.predict(model, [[2, -2]], options);
  const [draws] = await drawTargets(model, onePoint, 40_000, {...options, scale: 4});
  const moments = sampleMoments(draws.map((row) => row.map((value) => value / 2)));
  expectClose(
    moments.mean,
    mean[0].map((value) => value / 2),
    {absolute: 0.03},
  );
  expectClose(moments.covariance.flat(), covariance[0].flat(), {absolute: 0.03, relative: 0.03});
});
