import * as tf from '@tensorflow/tfjs';
import * as bayes from '../../src';
import {useBackend} from '../../src/node';
import {dense, perceptron} from './support';

beforeAll(() => useBackend('wasm'));

test('with its defaults, fitLaplace finds the noise and is unsure between two clusters', async () => {
  const rng = new bayes.Rng(1);
  const x = Array.from({length: 100}, (_, i) => (i % 2 ? -1 : 0.5) + 0.5 * rng.uniform());
  const y = x.map((at) => Math.cos(4 * at + 0.8) + 0.1 * rng.normal());
  const posterior = await bayes.fitLaplace(perceptron(1, 50, 1), x, y, {seed: 1});
  const [left, gap, right] = (await bayes.predict(posterior, [-0.75, 0, 0.75])).epistemicStd.flat();
  expect(gap).toBeGreaterThan(3 * Math.max(left, right));
  expect(posterior.noiseStd).toBeCloseTo(0.1, 1);
});

test("two hidden layers get a Kronecker curvature, and honest intervals on Friedman's function", async () => {
  const rng = new bayes.Rng(2);
  const x = Array.from({length: 800}, () => Array.from({length: 6}, () => rng.uniform()));
  const y = x.map(
    ([a, b, c, d, e]) =>
      10 * Math.sin(Math.PI * a * b) + 20 * (c - 0.5) ** 2 + 10 * d + 5 * e + rng.normal(),
  );
  const relu = {activation: 'relu'};
  const model = tf.sequential({
    layers: [dense(40, {inputShape: [6], ...relu}), dense(40, relu), dense(1)],
  });
  const posterior = await bayes.fitLaplace(model, x.slice(400), y.slice(400), {seed: 1});
  const prediction = await bayes.predict(posterior, x.slice(0, 400));
  expect(posterior.curvature).toBe('kronecker');
  expect(bayes.regressionScores(prediction, y.slice(0, 400)).rmse).toBeLessThan(1.5);
  expect(bayes.coverage(prediction, y.slice(0, 400), [0.95])[0]).toBeGreaterThan(0.9);
});
