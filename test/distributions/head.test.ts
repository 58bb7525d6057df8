import * as tf from '@tensorflow/tfjs';
import * as bayes from 'tfjs-bayes';
import {onEachBackend} from '../support/backends';
import {expectClose, flat} from '../support/close';
import {normalTensor} from '../support/models';

const {gaussianNll} = bayes.losses;

onEachBackend(() => {
  test('L = [[2, 0], [1, 3]] and residual [2, 4] give an NLL of 4.62964', () => {
    expectClose(gaussianNll(tf.tensor([[3, 3]]), tf.tensor([[1, -1, 2, 1, 3]])), 4.62964);
  });

  const y = [0.3, -1.2, 2];
  const packed = [1, -1, 0.5, 0.8, -0.4, 1.5, 0.7, 0.2, 0.6];

  test.each([1, 1e-9, 3e5, 1e-20])(
    "the NLL and its gradient are SciPy's, in units of %d",
    (unit) => {
      const [target, output] = [y, packed].map((row) => tf.tensor([row]).mul(unit));
      // −multivariate_normal(μ, LLᵀ).logpdf(y), and its central differences in float64.
      expectClose(gaussianNll(target, output), 9.514273 + 3 * Math.log(unit));
      const gradient = tf.grad((p) => gaussianNll(target, p).sum())(output);
      expectClose(
        flat(gradient).map((g) => g * unit),
        [6.93355, 1.05401, -6.07176, -4.81685, -0.92226, 0.2802, 5.31279, 2.22631, -20.45309],
        {relative: 1e-3},
      );
    },
  );

  test('one dimension takes targets of shape [N]', () => {
    const nll = gaussianNll(
      tf.tensor([1, 4]),
      tf.tensor([
        [1, 1],
        [0, 2],
      ]),
    );
    expectClose(nll, [0.918939, 0.918939 + Math.log(2) + 2]);
  });

  test('mse reads the means alone', () => {
    expectClose(bayes.metrics.mse(tf.tensor([[3, 3]]), tf.tensor([[1, -1, 2, 1, 3]])), 10);
  });

  test('shapes that do not fit are refused', () => {
    expect(() => gaussianNll(tf.zeros([4, 3]), tf.zeros([4, 5]))).toThrow(
      'a head of 2 dimensions needs [4, 2]',
    );
    expect(() => gaussianNll(tf.zeros([4, 3]), tf.zeros([4, 3]))).toThrow('gaussianHead');
  });

  test("a new head outputs the targets' mean and scale", () => {
    const head = bayes.layers.gaussianHead({
      dimensions: 2,
      targetMean: [3e5, 0],
      targetScale: [100, 1e-9],
    });
    expectClose(head.apply(tf.zeros([1, 4])), [3e5, 0, 100, 0, 1e-9], {absolute: 0});
  });

  test.each([
    ['full', [1, 1, 1, 1, 1, 1]],
    ['diagonal', [1, 0, 1, 0, 0, 1]],
  ])('a %s head fills its part of L, with a positive diagonal', (covariance, filled) => {
    const head = bayes.layers.gaussianHead({
      dimensions: 3,
      covariance,
      scaleInitializer: 'heNormal',
      seed: 1,
    });
    for (const row of head.apply(normalTensor([20, 4]).mul(5)).arraySync()) {
      expect(row.slice(3).map((value) => Number(value !== 0))).toEqual(filled);
      expect(Math.min(row[3], row[5], row[8])).toBeGreaterThan(0);
    }
  });

  test.each([-100, 100])('raw values of %i give a finite loss and finite gradients', (raw) => {
    const head = bayes.layers.gaussianHead({dimensions: 3, targetScale: [1, 1e-9, 1e5], seed: 1});
    const x = normalTensor([5, 4]);
    head.apply(x);
    head.weights[3].write(tf.fill([6], raw));
    const target = normalTensor([5, 3], 1).mul([1, 1e-9, 1e5]);
    const variables = head.trainableWeights.map((weight) => weight.read());
    const {value, grads} = tf.variableGrads(
      () => gaussianNll(target, head.apply(x)).mean(),
      variables,
    );
    expect([value, ...Object.values(grads)].flatMap(flat).every(Number.isFinite)).toBe(true);
  });
});
