import * as tf from '@tensorflow/tfjs-core';
import * as tfl from '@tensorflow/tfjs-layers';
import * as bayes from 'tfjs-bayes';
import {useBackend} from 'tfjs-bayes/node';

test('fit keeps the mended gradients when @tensorflow/tfjs is imported after useBackend', async () => {
  await useBackend('wasm');
  const mended = tf.getGradient(tf.AvgPool);
  await import('@tensorflow/tfjs');
  expect(tf.getGradient(tf.AvgPool)).not.toBe(mended);

  const model = tfl.sequential({
    layers: [
      tfl.layers.dense({inputShape: [3, 1], units: 1, useBias: false, kernelInitializer: 'zeros'}),
      tfl.layers.averagePooling1d({poolSize: 2, padding: 'same'}),
      tfl.layers.maxPooling1d({poolSize: 1}),
      tfl.layers.flatten(),
    ],
  });
  model.compile({optimizer: tf.train.sgd(1), loss: 'meanSquaredError'});
  await bayes.fit(model, [[[1], [1], [1]]], [[1, 1]]);
  // Both outputs equal the weight w, so the loss is (w − 1)² and its slope at 0 is −2.
  expect(model.getWeights()[0].dataSync()[0]).toBeCloseTo(2, 5);
});
