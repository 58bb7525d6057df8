import type * as tf from '@tensorflow/tfjs';
import {mean} from 'd3-array';
import * as bayes from 'tfjs-bayes';
import {inputSize, type Splits} from '../dataset';
import {trainOnMaps, type Course, type OnProgress, type Recipe} from '../training';
import {drops, type Run} from './plan';
import type {Preset} from './presets';

export interface Bench {
  preset: Preset;
  seed: number;
  splits: Splits;
}

export function recipeOf(run: Run, {preset, seed}: Bench): Recipe {
  const {network, method, knob} = run;
  const {stepsPerEpoch, batchSize, learningRate, samples} = preset;
  return {
    ...{network, method, stepsPerEpoch, batchSize, learningRate, samples},
    ...(drops(method) ? {rate: knob} : {rhoL2: knob}),
    size: inputSize(preset.sky),
    epochs: preset.epochs[run.length],
    initialRho: preset.initialRho[run.length],
    decaySteps: preset.decaySteps?.[method],
    seed: new bayes.Rng(seed, 'repeat', run.repeat).seed(),
  };
}

/** The mean σ of each layer's posterior, and that of its prior: sigma1, priorSigma1, and so on. */
async function measureScales(model: tf.LayersModel): Promise<Record<string, number>> {
  const means = (name: string, ending: string) =>
    model.weights
      .filter(({originalName}) => originalName.endsWith(ending))
      .map(async (rho, i) => {
        const values = await rho.read().data();
        return [`${name}${i + 1}`, mean(values, (value) => Math.log1p(Math.exp(value)))];
      });
  const entries = [...means('sigma', 'kernelRho'), ...means('priorSigma', 'priorRho')];
  return Object.fromEntries(await Promise.all(entries));
}

export function trainRun(
  run: Run,
  bench: Bench,
  more: Pick<Course, 'checkpoint' | 'onBatchEnd' | 'signal'>,
  onProgress: OnProgress,
) {
  const {training, validation} = bench.splits;
  const course = {
    training: training.first(Math.round(run.share * training.count)),
    validation: validation.first(bench.preset.curveMaps),
    measure:
      run.method === 'flipout' && run.length === 'table' && !run.repeat ? measureScales : undefined,
  };
  return trainOnMaps(recipeOf(run, bench), {...course, ...more}, onProgress);
}
