import * as tf from '@tensorflow/tfjs';
import * as bayes from 'tfjs-bayes';
import {onWasm} from '../support/backends';
import {expectClose} from '../support/close';

onWasm();

const HALF_LOG_TWO_PI = 0.9189385;
const {nll} = bayes.losses;

function twoOutputs(second) {
  const input = tf.input({shape: [2]});
  const size = bayes.layers.gaussianHead({dimensions: 1, name: 'size'});
  return tf.model({inputs: input, outputs: [size, second].map((layer) => layer.apply(input))});
}

test('each output gets the loss of its own head', async () => {
  const model = twoOutputs(bayes.layers.countHead({dimensions: 1, distribution: 'poisson'}));
  model.compile({optimizer: 'sgd', loss: nll(model)});
  // Inputs of 0 give N(0, 1) and a Poisson of mean 1.
  const loss = await model.trainOnBatch(tf.zeros([1, 2]), [tf.ones([1, 1]), tf.fill([1, 1], 2)]);
  expectClose(loss[0], HALF_LOG_TWO_PI + 0.5 + 1 + Math.LN2);
});

test('one output can be chosen, and one without a head is refused', () => {
  const model = twoOutputs(tf.layers.dense({units: 2, name: 'kind'}));
  for (const output of ['size', 0]) {
    expectClose(nll(model, {output})(tf.zeros([1]), tf.tensor([[0, 1]])), HALF_LOG_TWO_PI);
  }
  expect(() => nll(model)).toThrow("'kind' does not come from a head");
  expect(() => nll(model, {output: 2})).toThrow("one of ['size', 'kind']");
});

test('a head for each step, inside a wrapper or not, gives a loss for each step', () => {
  const head = () => bayes.layers.logNormalHead({dimensions: 2});
  for (const layer of [head(), tf.layers.timeDistributed({layer: head()})]) {
    const model = tf.sequential({layers: [tf.layers.inputLayer({inputShape: [3, 1]}), layer]});
    const loss = nll(model)(tf.ones([4, 3, 2]), model.predict(tf.zeros([4, 3, 1])));
    expect(loss.shape).toEqual([4, 3]);
    expectClose(loss, new Array(12).fill(2 * HALF_LOG_TWO_PI));
  }
});

test.each([
  [128, 8384],
  [168, 336],
  [20000, 40000],
])('a diagonal Gaussian of %i targets takes %i values', (dimensions, width) => {
  const head = bayes.layers.gaussianHead({
    dimensions,
    covariance: 'diagonal',
    targetScale: 2,
    inputShape: [1],
  });
  const model = tf.sequential({layers: [head]});
  const [y, packed] = [tf.fill([1, dimensions], 2), model.predict(tf.zeros([1, 1]))];
  expect(packed.shape).toEqual([1, width]);
  for (const loss of [nll(model), bayes.losses.gaussianNll]) {
    expectClose(loss(y, packed), dimensions * (HALF_LOG_TWO_PI + Math.LN2 + 0.5), {relative: 1e-3});
  }
  expectClose(bayes.metrics.mse(y, packed), 4);
});
