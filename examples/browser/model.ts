import * as tf from '@tensorflow/tfjs';
import * as bayes from 'tfjs-bayes';
import type {Method} from './messages';

export const STEPS = 600;
const [BUMPS, BUMP_WIDTH] = [15, 0.13];

/** Gaussian bumps along x. A bump's weights learn only from points near it, so gaps stay in doubt. */
export const featuresOf = (x: number) =>
  Array.from({length: BUMPS}, (_, i) =>
    Math.exp(-(((x + 1 - (2 * i) / (BUMPS - 1)) / BUMP_WIDTH) ** 2) / 2),
  );

function hidden(method: Method): tf.layers.Layer[] {
  const {layers} = bayes;
  const [inputShape, seed, rate] = [[BUMPS], 1, 0.1];
  // A few dozen points cannot pay the KL of many weights. Dropping needs many units.
  const narrow = {
    inputShape,
    units: 2,
    rhoInitializer: tf.initializers.constant({value: -3}),
    seed,
  };
  const kernelInitializer = tf.initializers.glorotUniform({seed});
  const wide = {
    inputShape,
    units: 32,
    kernelInitializer,
    kernelRegularizer: tf.regularizers.l2({l2: 1e-2}),
  };
  const choices = {
    flipout: () => [layers.flipoutDense(narrow)],
    reparam: () => [layers.reparamDense(narrow)],
    dropout: () => [tf.layers.dense(wide), layers.mcDropout({rate, seed})],
    dropConnect: () => [layers.dropConnectDense({...wide, rate, seed})],
  };
  return choices[method]();
}

export function buildModel(method: Method): tf.Sequential {
  // The page fixes the targets' scale, so that one point is enough to start from.
  const head = bayes.layers.gaussianHead({dimensions: 1, targetMean: 0, targetScale: 0.3, seed: 2});
  const model = tf.sequential({layers: [...hidden(method), head]});
  model.compile({optimizer: tf.train.adam(), loss: bayes.losses.gaussianNll});
  return model;
}

export const decay = () =>
  bayes.callbacks.learningRateSchedule((step) => 0.03 * (1 - step / STEPS));
