import {existsSync} from 'node:fs';
import {join} from 'node:path';
import * as tf from '@tensorflow/tfjs';
import {sum} from 'd3-array';
import * as bayes from 'tfjs-bayes';
import {loadCheckpoint, saveCheckpoint} from 'tfjs-bayes/node';
import type {Settings} from '../commands/pixels';
import {buildNetwork} from '../networks';
import type {OnProgress} from '../training';
import {simulateInBackground} from './background';
import type {BatchRequest} from './cut-outs';
import {cutOutRecipe} from './recipe';

/** The last share of the steps, which have full-size maps. */
const FULL_SIZE_SHARE = 0.25;

/** Fresh maps for every step. Most are half as wide, which gives more cosmologies for the cost. */
function planBatches({seed, size}: Settings, steps: number): BatchRequest[] {
  return Array.from({length: steps}, (_, index) => ({
    seed,
    set: 'training',
    index,
    ...(index < (1 - FULL_SIZE_SHARE) * steps ? {size: size / 2, maps: 16} : {size, maps: 8}),
  }));
}

/** Trains a Flipout network on cut-outs. It goes on from `checkpoint`, and saves there each epoch. */
export async function trainOnCutOuts(
  settings: Settings,
  checkpoint: string,
  onProgress: OnProgress,
) {
  const {epochs, stepsPerEpoch, learningRate, seed} = settings;
  const steps = epochs * stepsPerEpoch;
  const plan = planBatches(settings, steps);
  const maps = sum(plan, (batch) => batch.maps);

  const model = buildNetwork({...settings, method: 'flipout', anySize: true, steps});
  const {compile, schedule, clipNorm} = cutOutRecipe(learningRate, steps);
  model.compile(compile);
  const {initialEpoch} = existsSync(join(checkpoint, 'checkpoint.json'))
    ? await loadCheckpoint(checkpoint, model)
    : {initialEpoch: 0};
  if (initialEpoch === epochs) return {model, maps};

  async function* batches() {
    const remaining = plan.slice(initialEpoch * stepsPerEpoch);
    for await (const {pixels, shape, targets} of simulateInBackground(remaining)) {
      yield {xs: tf.tensor(pixels, shape), ys: targets};
    }
  }
  await bayes.fitDataset(model, batches, {
    numExamples: maps,
    epochs,
    initialEpoch,
    batchesPerEpoch: stepsPerEpoch,
    callbacks: [schedule, {onEpochEnd: () => saveCheckpoint(model, checkpoint)}],
    clipNorm,
    seed,
    onProgress,
  });
  return {model, maps};
}
