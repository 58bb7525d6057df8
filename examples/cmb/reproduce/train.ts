import type * as tf from '@tensorflow/tfjs';
import {mean} from 'd3-array';
import * as bayes from 'tfjs-bayes';
import {inputSize, type MapSet, type Splits} from '../dataset';
import {trainOnMaps, type Course, type OnProgress, type Recipe} from '../training';
import {drops, isCell, type Run} from './plan';
import type {Preset} from './presets';

export interface Bench {
  preset: Preset;
  seed: number;
  splits: Splits;
}

function epochsOf({length, place}: Run, {epochs, study}: Preset): number {
  if (length !== 'pilot') return epochs[length];
  return place ? epochs.table : study!.pilot.epochs;
}

export function recipeOf(run: Run, {preset, seed}: Bench): Recipe {
  const {network, method, knob, length, variant} = run;
  const {stepsPerEpoch, batchSize, study} = preset;
  return {
    ...{network, method, variant, stepsPerEpoch, batchSize},
    ...(drops(method) ? {rate: knob} : {rhoL2: knob}),
    size: inputSize(preset.sky),
    anySize: preset.sky.cutOuts,
    epochs: epochsOf(run, preset),
    learningRate: run.learningRate ?? preset.learningRate,
    initialRho: preset.initialRho[length === 'sweep' ? 'sweep' : 'table'],
    decaySteps: preset.decaySteps?.[method],
    samples: study && length !== 'table' ? study.sweepSamples : preset.samples,
    seed: new bayes.Rng(seed, 'repeat', run.repeat).seed(),
  };
}

export function trainingMapsOf(run: Run, {preset, splits: {training}}: Bench): MapSet {
  const whole = (run.length === 'sweep' && preset.study?.sweepMaps) || training.count;
  return training.first(Math.round(run.share * whole));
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
  const course = {
    training: trainingMapsOf(run, bench),
    numExamples: Math.round(run.share * bench.splits.training.count),
    validation: bench.splits.validation.first(bench.preset.curveMaps),
    measure: run.method === 'flipout' && isCell(run) ? measureScales : undefined,
  };
  return trainOnMaps(recipeOf(run, bench), {...course, ...more}, onProgress);
}
