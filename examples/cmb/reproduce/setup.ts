// From a run of the plan to its maps, network and recipe.
import type * as tf from '@tensorflow/tfjs';
import {mean} from 'd3-array';
import {Rng} from 'tfjs-bayes';
import {progressBar} from 'tfjs-bayes/node';
import {buildNetwork} from '../networks';
import {drops} from '../networks/options';
import {splitMaps, viewOf, type Recipe, type Splits} from '../training';
import {isCell, type Run} from './plan';
import type {Preset} from './presets';

export function mapsOf({sky, maps, held}: Preset, seed: number): Splits {
  const {training, validation, test} = splitMaps(viewOf(sky), seed, maps);
  const used = {
    training,
    validation: validation.first(held.validation),
    test: test.first(held.test),
  };
  // The `paper` preset's maps are streamed, so that many shards can share a machine.
  if (sky.cells || sky.cutOuts) for (const set of Object.values(used)) set.keep(progressBar());
  return used;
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

export function setUp(run: Run, preset: Preset, {training, validation}: Splits) {
  const {method, knob, length, share} = run;
  const {study, batchSize, sky} = preset;
  const kind = length === 'sweep' ? 'sweep' : 'table';
  const course = {
    training: training.first(
      Math.round(share * ((kind === 'sweep' && study?.sweepMaps) || training.count)),
    ),
    numExamples: Math.round(share * training.count),
    validation: validation.first(preset.curveMaps),
    measure: method === 'flipout' && isCell(run) ? measureScales : undefined,
  };
  const recipe: Recipe = {
    optimizer: sky.cutOuts ? 'muon' : 'adam',
    epochs: length === 'pilot' && !run.place ? study!.pilot.epochs : preset.epochs[kind],
    stepsPerEpoch: preset.stepsPerEpoch ?? Math.ceil(course.training.count / batchSize),
    batchSize,
    learningRate: run.learningRate ?? preset.learningRate,
    decaySteps: preset.decaySteps?.[method],
    seed: new Rng(training.seed, 'repeat', run.repeat).seed(),
  };
  const steps = recipe.epochs * recipe.stepsPerEpoch;
  const build = () =>
    buildNetwork({
      ...{...run, steps, seed: recipe.seed, size: training.view.shape[0], cutOuts: sky.cutOuts},
      ...(drops(method) ? {rate: knob} : {rhoL2: knob}),
      initialRho: preset.initialRho[kind],
    });
  const samples = study && length !== 'table' ? study.sweepSamples : preset.samples;
  return {build, recipe, course, steps, draws: {samples, seed: recipe.seed}};
}
