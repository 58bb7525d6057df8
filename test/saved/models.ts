import * as tf from '@tensorflow/tfjs';
import * as bayes from 'tfjs-bayes';

export function images(count) {
  const rng = new bayes.Rng(count);
  const list = (length, item) => Array.from({length}, item);
  const x = list(count, () => list(6, () => list(6, () => [50 + 10 * rng.normal()])));
  return {x, y: x.map((image) => [image[0][0][0] + rng.normal(), 1e-2 * image[3][3][0]])};
}

/** A briefly trained model with a layer of every class. */
export async function everyLayer(seed = 1) {
  const {layers} = bayes;
  const conv = {filters: 2, kernelSize: 3, padding: 'same', seed};
  const dense = {units: 4, activation: 'tanh', seed};
  const model = tf.sequential({
    layers: [
      layers.standardize({inputShape: [6, 6, 1]}),
      layers.flipoutConv2d({...conv, prior: {trainable: true}}),
      layers.batchRenorm(),
      layers.reparamConv2d({...conv, rhoRegularizer: bayes.regularizers.sum({strength: 1e-4})}),
      layers.dropConnectConv2d({...conv, rate: 0.1}),
      tf.layers.reshape({targetShape: [6, 12]}),
      layers.flipoutConv1d(conv),
      layers.reparamConv1d(conv),
      layers.dropConnectConv1d({...conv, rate: 0.1}),
      tf.layers.flatten(),
      layers.flipoutDense(dense),
      layers.mcDropout({rate: 0.1, seed}),
      layers.reparamDense(dense),
      layers.concreteDropout({seed}),
      layers.localReparamDense(dense),
      layers.dropConnectDense({...dense, rate: 0.1}),
      layers.gaussianHead({dimensions: 2, seed}),
    ],
  });
  model.compile({optimizer: tf.train.adam(1e-2), loss: bayes.losses.gaussianNll});
  const {x, y} = images(32);
  await bayes.fit(model, x, y, {epochs: 3, batchSize: 8, seed});
  return model;
}

/** Three steps of one value each, and a positive whole number that depends on them. */
export function sequences(count) {
  const rng = new bayes.Rng(count);
  const x = Array.from({length: count}, () => [0, 1, 2].map(() => [rng.normal()]));
  return {x, y: x.map(([[a], [b]]) => 1 + Math.round(Math.exp(a - b / 2)))};
}

/** A compiled model with a wrapped layer and a random bias, which ends in the named head. */
export function withHead(head, seed = 1) {
  const {layers} = bayes;
  const model = tf.sequential({
    layers: [
      layers.variational({layer: tf.layers.simpleRNN({units: 2}), inputShape: [3, 1], seed}),
      layers.flipoutDense({units: 3, activation: 'tanh', randomBias: true, seed}),
      layers[head]({
        dimensions: 1,
        estimator: 'flipout',
        seed,
        ...(head === 'mixtureHead' && {components: 2}),
      }),
    ],
  });
  model.compile({optimizer: tf.train.adam(1e-2), loss: bayes.losses.nll(model)});
  return model;
}

export const HEADS = ['studentTHead', 'logNormalHead', 'countHead', 'mixtureHead'];
