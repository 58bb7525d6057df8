import * as tf from '@tensorflow/tfjs';
import * as bayes from 'tfjs-bayes';
import {buildNetwork} from '../../examples/cmb/networks';
import type {Case, Method} from './cases';

// peer.py builds the same models.
const MLP_INPUTS = 16;
export const TARGETS = 3;
const NUM_EXAMPLES = 35_000;

export const rowShape = ({size}: Case): number[] => (size ? [size, size, 1] : [MLP_INPUTS]);

function mlp(method: Method): tf.Sequential {
  const args = {units: 256, activation: 'relu'} as const;
  const hidden = (seed: number) => {
    if (method === 'plain') return tf.layers.dense(args);
    return bayes.layers[`${method}Dense`]({...args, seed});
  };
  const input = tf.layers.inputLayer({inputShape: [MLP_INPUTS]});
  const head = bayes.layers.gaussianHead({dimensions: TARGETS, seed: 4});
  return tf.sequential({layers: [input, ...[1, 2, 3].map(hidden), head]});
}

export function compiledModel({size}: Case, method: Method): tf.Sequential {
  // A one-step schedule opens renorm's limits at once, as they are for most of a real run.
  const model = size
    ? buildNetwork({network: 'vgg', method, size, seed: 1, steps: 1})
    : mlp(method);
  if (method !== 'plain') bayes.setKlScale(model, {numExamples: NUM_EXAMPLES});
  model.compile({optimizer: tf.train.adam(1e-4), loss: bayes.losses.gaussianNll});
  return model;
}
