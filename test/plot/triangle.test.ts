import * as tf from '@tensorflow/tfjs';
import {advi, nuts} from 'tfjs-bayes/inference';
import {trianglePlot} from 'tfjs-bayes/plot';
import {correlated, silenceWarnings} from '../inference/targets';
import {leakedBy, onWasm} from '../support/backends';
import {expectClose} from '../support/close';
import {BLUE, draws, expectWellFormed, pathsOf, textsOf} from './support';

onWasm();
silenceWarnings();

const samples = draws(50, (rng) => [rng.normal(), rng.normal()]);
const unit = {
  mean: [0, 0],
  covariance: [
    [1, 0],
    [0, 1],
  ],
};

test.each([
  ['20 samples with a constant column', draws(20, (rng) => [rng.normal(), 5, 0])],
  ['one sample', [[1e-9, 3e5]]],
  [
    'two samples',
    [
      [0, 1],
      [1, 0],
    ],
  ],
  ['one parameter', [1, 2, 4]],
  ['a column that copies another', samples.map(([a]) => [a, -2 * a])],
  ['whole numbers', samples.map((row) => row.map(Math.round))],
  ['all the weight on one sample', {samples, weights: samples.map((_, n) => Number(n === 3))}],
  [
    'a singular Gaussian',
    {
      mean: [1, 2, 3],
      covariance: [
        [1, 1, 0],
        [1, 1, 0],
        [0, 0, 0],
      ],
    },
  ],
])('draws %s', (_, posterior) => {
  const svg = trianglePlot(posterior);
  expectWellFormed(svg);
  expect(pathsOf(svg, BLUE).map((path) => path.length > 1)).not.toContain(false);
});

test('puts contours and true values where the axes say', () => {
  const svg = trianglePlot(unit, {
    bounds: [
      [-3, 3],
      [-3, 3],
    ],
    truth: [1, -2],
    panelSize: 300,
  });
  const radii = pathsOf(svg, 'fill-opacity').map((path) =>
    Math.max(...path.map(([x]) => (x - 150) / 50)),
  );
  expectClose(radii, [2.448, 1.51], {absolute: 0.005});
  expect(svg).toContain('<line x1="200" y1="0" x2="200" y2="300"');
  expect(svg).toContain('<line x1="0" y1="250" x2="300" y2="250"');
});

test('overlays posteriors, with a legend and a derived parameter with its true value', () => {
  const derived = [{label: 'sum', value: ([a, b]) => a + b}];
  const svg = trianglePlot(
    [
      {samples, label: 'A'},
      {...unit, label: 'B'},
    ],
    {derived, truth: [0, 1]},
  );
  expect(textsOf(svg)).toEqual(expect.arrayContaining(['A', 'B', 'True value', 'sum']));
  // Three marginals and three pairs of contours each; nine rules and the legend's.
  expect([BLUE, 'stroke="#d55e00"'].map((color) => pathsOf(svg, color).length)).toEqual([9, 9]);
  expect(svg.match(/stroke-dasharray/g)).toHaveLength(10);
});

test('takes tensors, typed rows and the results of inference', async () => {
  const rounded = samples.map((row) => Float32Array.from(row));
  const tensor = tf.tensor2d(samples);
  expect(await leakedBy(() => expect(trianglePlot(tensor)).toBe(trianglePlot(rounded)))).toBe(0);
  const chains = await nuts(correlated(0.5), {initial: [0, 0], warmup: 20, samples: 20, seed: 1});
  expect(trianglePlot(chains)).toBe(trianglePlot(chains.samples.flat()));
  const approximation = await advi(correlated(0.5), {initial: [0, 0], steps: 20, seed: 1});
  expect(trianglePlot(approximation)).toBe(trianglePlot(approximation.samples));
});

test.each([
  [[], {}, /samples must be a non-empty array/],
  [[[1, 2], [3]], {}, /samples\[1\] must be a row of 2/],
  [
    [
      [1, 2],
      [3, NaN],
    ],
    {},
    /samples\[1\]\[1\] must be a finite number, got NaN/,
  ],
  [{samples, weight: [1]}, {}, /unknown option 'weight'/],
  [{samples: [1, 2], weights: [1, -1]}, {}, /weights must be ≥ 0/],
  [{samples: [1, 2], weights: [0, 0]}, {}, /sum of weights must be positive/],
  [
    {
      mean: [0, 0],
      covariance: [
        [1, 2],
        [2, 1],
      ],
    },
    {},
    /positive semi-definite/,
  ],
  [{mean: [0], covariance: [[-1]]}, {}, /positive semi-definite/],
  [{...unit, color: 'url(#x)'}, {}, /color must be a CSS colour/],
  [[unit, [[1], [2]]], {}, /numbers of parameters must be equal, got \[2, 1\]/],
  [unit, {labels: ['a']}, /length of labels must be 2/],
  [unit, {truth: [0]}, /length of truth must be 2/],
  [unit, {levels: [68]}, /levels\[0\] must be a probability/],
  [[0.5, 2], {bounds: [[0, 1]]}, /samples of parameter 0 must be within its bounds/],
  [
    [-1, 1],
    {derived: [{label: 'log', value: ([x]) => Math.log(x)}]},
    /value\(\[-1\]\) must be a finite/,
  ],
  [Array(100).fill([[0, 1]]), {}, /at most 20 posteriors .* got 100.*draw\[n\]/],
  [{mean: [[0]], std: [[1]], covariance: [[[1]]]}, {}, /one row of a prediction/],
  [unit, {bounds: [[5, 6], null]}, /mean of parameter 0 must be within 3.6σ of its bounds/],
  [[Array(1000).fill(0)], {}, /number of parameters must be at most 30/],
])('refuses bad input %#', (posterior, options, message) => {
  expect(() => trianglePlot(posterior, options)).toThrow(message);
});
