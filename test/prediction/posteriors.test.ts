import * as tf from '@tensorflow/tfjs';
import * as bayes from 'tfjs-bayes';
import {leakedBy, onWasm} from '../support/backends';
import {expectClose, flat} from '../support/close';
import {closedFormLine, drawnLine, listedLines, randomLine} from './lines';

onWasm();

test('a posterior brings its own noise, which the option overrides', async () => {
  const p = await bayes.predict(drawnLine(2, 0.5, {noiseStd: 0.3}), [1, -4], {
    samples: 2000,
    seed: 1,
  });
  expectClose([p.mean, p.epistemicStd, p.aleatoricStd], [2, -8, 0.5, 2, 0.3, 0.3], {
    relative: 0.05,
  });
  const options = {noiseStd: 7, method: 'meanWeights'};
  for (const posterior of [drawnLine(2, 0.5, {noiseStd: 0.3}), closedFormLine(2, 0.5, 0.3)]) {
    expect(await bayes.predict(posterior, [3], options)).toMatchObject({mean: [[6]], std: [[7]]});
  }
});

test('sample gives the draws of the seed, and the members of a mixture differ', async () => {
  const posterior = drawnLine(2, 0.5);
  const slopes = flat(await bayes.sample([posterior, posterior], [1], {samples: 3, seed: 5}));
  const own = [0, 1, 2].map((t) =>
    posterior
      .draw(
        5,
        t,
      )([tf.ones([1, 1])])[0]
      .arraySync(),
  );
  expectClose(slopes.slice(0, 3), own);
  expect(new Set(slopes).size).toBe(6);
});

test('a list of draws is used whole by default, in part or again if asked', async () => {
  const posterior = listedLines([...Array(150).keys()]);
  const slopes = async (samples) => flat(await bayes.sample(posterior, [1], {samples, seed: 1}));
  const all = await slopes(undefined);
  expect([...all].sort((a, b) => a - b)).toEqual([...Array(150).keys()]);
  expect(await slopes(20)).toEqual(all.slice(0, 20));
  expect(Math.max(...all.slice(0, 20))).toBeGreaterThan(100);
  expect(await slopes(300)).toEqual([...all, ...all]);
});

test('a closed form is exact, and takes no draws', async () => {
  const posterior = closedFormLine(2, 0.5, 1);
  const draw = jest.spyOn(posterior, 'draw');
  const leaked = await leakedBy(async () => {
    const p = await bayes.predict(posterior, [1, 2, -4], {batchSize: 2});
    expectClose([p.mean, p.epistemicStd, p.aleatoricStd], [2, 4, -8, 0.5, 1, 2, 1, 1, 1]);
    // y | x = 2 is N(4, 2), and 100 draws would not reach so far into its tail.
    const density = await bayes.logPredictiveDensity(posterior, [0.1, 2], [0, 24], {batchSize: 1});
    expectClose(density[1], -100 - 0.5 * Math.log(4 * Math.PI));
  });
  expect([leaked, draw.mock.calls.length]).toEqual([0, 0]);
});

test('models, closed forms and drawn posteriors mix in equal shares', async () => {
  const members = [closedFormLine(0, 1, 1), randomLine(3, 1e-8), listedLines([5, 7])];
  const p = await bayes.predict(members, [1], {samples: 10, noiseStd: 2});
  // The members' means are 0, 3 and 6, and their own variances 1, 0 and 1.
  expectClose([p.mean, p.epistemicCovariance, p.aleatoricCovariance], [3, 6 + 2 / 3, 4]);
});

test("a posterior's trunk runs once for all draws", async () => {
  const trunk = jest.fn(([x]) => [tf.add(x, 10)]);
  const posterior = {...listedLines([1, 2, 3]), trunk};
  const p = await bayes.predict(posterior, [0, 1], {samples: 600, noiseStd: 0});
  expectClose(p.mean, [20, 22]);
  expect(trunk).toHaveBeenCalledTimes(1);
});

test.each([
  ['Pass noiseStd', () => drawnLine(1, 1), {}],
  ['has no mean network', () => listedLines([1]), {noiseStd: 1, method: 'meanWeights'}],
  ['drawCount must be a positive integer', () => listedLines([]), {noiseStd: 1}],
  ['must be a LayersModel', () => ({draw: () => (xs) => xs}), {}],
  ['an array of tensors', () => drawnLine(1, 1, {draw: () => (xs) => xs[0]}), {noiseStd: 1}],
  [
    "for 2 rows, but the model's output is [any, 1]",
    () => drawnLine(1, 1, {draw: () => (xs) => [tf.transpose(xs[0])]}),
    {noiseStd: 1},
  ],
])('refuses: %s', async (message, make, options) => {
  const posterior = make();
  const attempt = () => expect(bayes.predict(posterior, [1, 2], options)).rejects.toThrow(message);
  expect(await leakedBy(attempt)).toBe(0);
});
