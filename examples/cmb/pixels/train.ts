import {existsSync} from 'node:fs';
import {join} from 'node:path';
import * as tf from '@tensorflow/tfjs';
import {sum} from 'd3-array';
import * as bayes from 'tfjs-bayes';
import {loadCheckpoint, saveCheckpoint} from 'tfjs-bayes/node';
import type {Settings} from '../commands/pixels';
import {buildNetwork} from '../networks';
import {PRIOR} from '../sky/cosmology';
import type {OnProgress} from '../training';
import {simulateInBackground} from './background';
import type {BatchRequest} from './cut-outs';
import {Muon} from './muon';

const WARM_UP_STEPS = 100;
/** The last shares of the steps: the rate falls to zero over one, and the other has full-size maps. */
const [DECAY_SHARE, FULL_SIZE_SHARE] = [0.7, 0.25];
/** Without it, a wide predicted variance can hide a parameter that is not yet learned. */
const SQUARED_ERROR_WEIGHT = 10;

function loss(targets: tf.Tensor, outputs: tf.Tensor): tf.Tensor {
  const error = outputs.slice([0, 0], [-1, PRIOR.length]).sub(targets);
  const penalty = error.square().sum(1).mul(SQUARED_ERROR_WEIGHT);
  return bayes.losses.gaussianNll(targets, outputs).add(penalty);
}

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
  model.compile({optimizer: new Muon(learningRate, 0.9, 0.99), loss});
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
  const rateAt = (step: number) =>
    learningRate * Math.min(1, (step + 1) / WARM_UP_STEPS, (1 - step / steps) / DECAY_SHARE);
  await bayes.fitDataset(model, batches, {
    numExamples: maps,
    epochs,
    initialEpoch,
    batchesPerEpoch: stepsPerEpoch,
    callbacks: [
      bayes.callbacks.learningRateSchedule(rateAt),
      {onEpochEnd: () => saveCheckpoint(model, checkpoint)},
    ],
    clipNorm: 10,
    seed,
    onProgress,
  });
  return {model, maps};
}
