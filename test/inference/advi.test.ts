import * as tf from '@tensorflow/tfjs';
import {advi} from 'tfjs-bayes/inference';
import {leakedBy, onWasm} from '../support/backends';
import {expectClose} from '../support/close';
import {
  binomial,
  correlated,
  expectMoments,
  gaussian,
  moments,
  scalar,
  silenceWarnings,
} from './targets';

silenceWarnings();
onWasm();

const [mean, std] = [
  [2e-9, 3e5],
  [1e-10, 2e4],
];

test.each([0.9, -0.999])('full rank is exact for a Gaussian with correlation %d', async (rho) => {
  const fit = await advi(correlated(rho, mean, std), {
    initial: [0, 0],
    method: 'fullRank',
    seed: 0,
  });
  expectMoments(fit, mean, std, 0.005);
  expectClose(fit.covariance[0][1] / std[0] / std[1], rho, {absolute: 0.005});
  expect(fit.elbo).toBeCloseTo(0, 2);
  expect(fit).toMatchObject({converged: true, warnings: []});
  const drawn = moments({samples: [fit.samples]});
  expectMoments(drawn, mean, std, 0.1);
  expect(drawn.correlation).toBeCloseTo(rho, 1);
});

test.each([0.6, 0.99])('mean field finds the conditional widths at correlation %d', async (rho) => {
  const fit = await advi(correlated(rho, mean, std), {initial: [1, 1], seed: 0});
  expectMoments(
    fit,
    mean,
    std.map((s) => s * Math.sqrt(1 - rho * rho)),
    0.05,
  );
  expect(Math.abs(fit.elbo - 0.5 * Math.log(1 - rho * rho))).toBeLessThan(0.15);
  expect(fit.converged).toBe(true);
  expect(fit.warnings).toEqual(rho > 0.9 ? [expect.stringMatching(/Pareto k-hat.*fullRank/)] : []);
  expect(fit.covariance).toBeUndefined();
});

const walk = {
  valueAndGradient(x) {
    const steps = x.map((v, i) => v - (x[i - 1] ?? 0));
    const value = -0.5 * steps.reduce((s, v) => s + v * v, 0);
    return {value, gradient: steps.map((v, i) => (steps[i + 1] ?? 0) - v)};
  },
};

test('full rank recovers a 20-step random walk, whose covariance is min(i, j)', async () => {
  const initial = Array(20).fill(0);
  const {covariance} = await advi(walk, {initial, method: 'fullRank', seed: 1});
  const expected = initial.map((_, i) => initial.map((_, j) => Math.min(i, j) + 1));
  expectClose(covariance, expected, {relative: 0.01});
});

test('for a Laplace density the best Gaussian has σ = √(π/2)', async () => {
  const laplace = scalar(
    (x) => -Math.abs(x - 4),
    (x) => -Math.sign(x - 4),
  );
  expectMoments(await advi(laplace, {initial: [0], seed: 2}), [4], [Math.sqrt(Math.PI / 2)], 0.06);
});

test.each(['meanField', 'fullRank'])('%s respects bounds', async (method) => {
  const fit = await advi(binomial, {initial: [0.9], bounds: [[0, 1]], method, seed: 3});
  expectMoments(fit, [0.3004], [0.01447], 0.02);
  // ln B(301, 701), from scipy.special.betaln.
  expect(fit.elbo).toBeCloseTo(-614.18, 1);
  expect(fit).toMatchObject({paretoK: 0, warnings: []});
});

test('a tensor target works, repeats under a seed and leaks nothing', async () => {
  const target = (theta) => tf.mul(-2, tf.sum(tf.square(tf.sub(theta, 3))));
  const run = () => advi(target, {initial: [0], steps: 150, samples: 3, seed: 0});
  const leaked = await leakedBy(async () => {
    const fit = await run();
    expectMoments(fit, [3], [0.5], 0.05);
    expect(await run()).toEqual(fit);
  });
  expect(leaked).toBe(0);
});

test('a fit that is cut short says so', async () => {
  const zeros = Array(20).fill(0);
  const options = {initial: zeros, steps: 20, learningRate: 0.001, seed: 0};
  const fit = await advi(
    gaussian(
      zeros,
      zeros.map(() => 1),
    ),
    options,
  );
  expect(fit.converged).toBe(false);
  expect(fit.warnings.join()).toMatch(/Raise steps/);
});

test('so does a full-rank fit whose correlations are unfinished', async () => {
  const options = {
    initial: Array(150).fill(0),
    method: 'fullRank',
    steps: 400,
    samples: 1,
    seed: 0,
  };
  const fit = await advi(walk, options);
  expect(fit.covariance[149][149]).toBeLessThan(0.5 * 150);
  expect(fit.converged).toBe(false);
});

test('a density that is not finite is an error at the start, and a warning in the tails', async () => {
  await expect(advi(binomial, {initial: [2]})).rejects.toThrow(/advi: the log density is NaN/);
  const cut = scalar(
    (x) => (x < 2 ? -0.5 * x * x : NaN),
    (x) => -x,
  );
  expect((await advi(cut, {initial: [0], seed: 0})).warnings.join()).toMatch(/were skipped/);
});

test('progress reaches its total, and a signal stops the fit', async () => {
  const controller = new AbortController();
  const onProgress = ({done, total}) => done === total && controller.abort(new Error('at the end'));
  const options = {initial: [0.5], steps: 50, signal: controller.signal, onProgress, seed: 0};
  await expect(advi(binomial, options)).rejects.toThrow('at the end');
});

test.each([
  [{method: 'full'}, /method must be one of 'meanField', 'fullRank'/],
  [{learningRate: 0}, /learningRate must be in/],
  [{initial: [[0.5], [0.6]]}, /initial must be one point/],
  [{chains: 2}, /unknown option 'chains'/],
])('%j is refused', (options, message) =>
  expect(advi(binomial, {initial: [0.5], ...options})).rejects.toThrow(message),
);
