// The two Bayesian networks: one reads pixels, and one band powers.
import {join} from 'node:path';
import * as tf from '@tensorflow/tfjs';
import * as bayes from 'tfjs-bayes';
import {saveModel} from 'tfjs-bayes/node';
import {buildNetwork} from '../networks';
import {TRAITS} from '../networks/options';
import {PRIOR} from '../sky/cosmology';
import {predictMaps, train, viewOf, type MapSet, type Recipe} from '../training';
import type {Estimator, Job} from './estimator';

/** Weight draws for a prediction from band powers, here and in `infer`. */
export const BAND_DRAWS = 100;

type Plan = Pick<Recipe, 'epochs' | 'batchSize' | 'learningRate'> & {
  passes: number;
  samples: number;
};

async function trained(model: tf.LayersModel, {training, folder, onProgress}: Job, plan: Plan) {
  const {count, seed} = training;
  const stepsPerEpoch = Math.ceil((plan.passes * count) / plan.batchSize / plan.epochs);
  const recipe = {...plan, optimizer: 'adam', stepsPerEpoch, seed} as const;
  const checkpoint = join(folder, 'checkpoint');
  const start = performance.now();
  if (plan.passes > 1) training.keep(onProgress);
  const simulating = (performance.now() - start) / 1000;
  const {seconds} = await train(model, recipe, {training, checkpoint, onProgress});
  await saveModel(model, join(folder, 'model'));
  const draws = {samples: plan.samples, seed};
  return {
    seconds: simulating + seconds,
    predict: (maps: MapSet) => predictMaps(model, maps, draws, onProgress),
  };
}

export const pixels: Estimator = {
  label: 'Flipout on pixels',
  view: ({rings: {sky}}) => viewOf({...sky, preprocessing: 'whiten'}),
  train(job) {
    const {view, seed} = job.training;
    const model = buildNetwork({
      network: 'separable',
      method: 'flipout',
      size: view.shape[0],
      seed,
    });
    const {learningRate} = TRAITS.separable;
    return trained(model, job, {epochs: 25, passes: 1, batchSize: 16, learningRate, samples: 8});
  },
};

export const bands: Estimator = {
  label: 'Flipout on band powers',
  view: (bands) => ({
    shape: [1 + bands.counts.length],
    simulate: (cl, rng) => Float32Array.from(bands.summary(bands.rings.sky.drawModes(cl, rng))),
  }),
  train(job) {
    const rng = new bayes.Rng(job.training.seed, 'network');
    const hidden = () =>
      bayes.layers.flipoutDense({
        units: 64,
        activation: 'swish',
        rhoInitializer: tf.initializers.constant({value: -7}),
        randomBias: false,
        seed: rng.seed(),
      });
    const input = bayes.layers.standardize({inputShape: job.training.view.shape});
    const model = tf.sequential({layers: [input, hidden(), hidden()]});
    model.add(bayes.layers.gaussianHead({dimensions: PRIOR.length, seed: rng.seed()}));
    bayes.setKlScale(model, {beta: 1});
    const plan = {epochs: 30, passes: 30, batchSize: 256, learningRate: 0.005};
    return trained(model, job, {...plan, samples: BAND_DRAWS});
  },
};
