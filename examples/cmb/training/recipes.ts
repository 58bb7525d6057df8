// The two ways of training. docs/cmb.md gives the reasons.
import * as tf from '@tensorflow/tfjs';
import * as bayes from 'tfjs-bayes';
import {PRIOR} from '../sky/cosmology';

export interface Recipe {
  /** Adam is for periodic maps, and Muon for cut-outs. */
  optimizer: keyof typeof OPTIMIZERS;
  epochs: number;
  stepsPerEpoch: number;
  batchSize: number;
  learningRate: number;
  /** The paper's schedule for Adam: the rate falls by 10% over this many steps. By default, a cosine. */
  decaySteps?: number;
  seed: number;
}

function adam({learningRate, decaySteps}: Recipe, steps: number) {
  return {
    compile: {optimizer: tf.train.adam(learningRate), loss: bayes.losses.gaussianNll},
    schedule: decaySteps
      ? bayes.callbacks.learningRateSchedule((step) => learningRate * 0.9 ** (step / decaySteps))
      : bayes.callbacks.cosineDecay(learningRate, steps),
    clipNorm: 100,
  };
}

const WARM_UP_STEPS = 100;
/** The rate falls to zero over this last share of the steps. */
const DECAY_SHARE = 0.7;
/** Without it, a wide predicted variance can hide a parameter that is not yet learned. */
const SQUARED_ERROR_WEIGHT = 10;

function loss(targets: tf.Tensor, outputs: tf.Tensor): tf.Tensor {
  const error = outputs.slice([0, 0], [-1, PRIOR.length]).sub(targets);
  const penalty = error.square().sum(1).mul(SQUARED_ERROR_WEIGHT);
  return bayes.losses.gaussianNll(targets, outputs).add(penalty);
}

/** The loss is more than the NLL, which is logged as a metric. */
function muon({learningRate}: Recipe, steps: number, {layers}: tf.LayersModel) {
  const isHiddenKernel = ({rank, name}: tf.Variable) =>
    rank > 1 && !name.includes('Rho') && !name.startsWith(layers.at(-1)!.name);
  const rateAt = (step: number) =>
    learningRate * Math.min(1, (step + 1) / WARM_UP_STEPS, (1 - step / steps) / DECAY_SHARE);
  const optimizer = bayes.optimizers.muon(learningRate, {beta2: 0.99, appliesTo: isHiddenKernel});
  return {
    compile: {optimizer, loss, metrics: [bayes.losses.gaussianNll]},
    schedule: bayes.callbacks.learningRateSchedule(rateAt),
    clipNorm: 10,
  };
}

export const OPTIMIZERS = {adam, muon};
