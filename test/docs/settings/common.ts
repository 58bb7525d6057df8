// Small data and models for the pages' settings.
import * as tf from '@tensorflow/tfjs';
import * as bayes from 'tfjs-bayes';

const rng = new bayes.Rng(0);
export const table = (rows, columns) =>
  Array.from({length: rows}, () => Array.from(rng.normals(columns)));

export function regressor(inputs) {
  const layers = [
    bayes.layers.flipoutDense({inputShape: [inputs], units: 4, seed: 1}),
    bayes.layers.gaussianHead({dimensions: 1, seed: 2}),
  ];
  const model = tf.sequential({layers});
  model.compile({optimizer: 'adam', loss: bayes.losses.gaussianNll});
  return model;
}

export const plainModel = (inputs, units, activation) =>
  tf.sequential({layers: [tf.layers.dense({inputShape: [inputs], units, activation})]});

export function regression() {
  const [x, y] = [table(40, 8), table(40, 1)];
  const calibration = {version: 1, method: 'temperature', scale: 2} as const;
  return {model: regressor(8), calibration, x, y, xVal: x, yVal: y, xTest: x, yTest: y};
}

export function classification(inputs = 8) {
  const x = table(40, inputs);
  const labels = x.map((_, n) => n % 3);
  const model = tf.sequential({
    layers: [bayes.layers.flipoutDense({inputShape: [inputs], units: 3, activation: 'softmax'})],
  });
  return {model, x, labels, xVal: x, labelsVal: labels, xTest: x, labelsTest: labels};
}
