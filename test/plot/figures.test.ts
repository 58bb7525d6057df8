import * as tf from '@tensorflow/tfjs';
import {buildSync} from 'esbuild';
import {advi, nuts} from 'tfjs-bayes/inference';
import * as plot from 'tfjs-bayes/plot';
import {binomialQuantile} from '../../src/plot/rank';
import {correlated} from '../inference/targets';
import {leakedBy, onWasm} from '../support/backends';
import {expectClose} from '../support/close';
import {draws, expectWellFormed, pathsOf, textsOf} from './support';

onWasm();

const BLUE = 'stroke="#0072b2"';
const samples = draws(50, (rng) => [rng.normal(), rng.normal()]);
const unit = {
  mean: [0, 0],
  covariance: [
    [1, 0],
    [0, 1],
  ],
};
const curve = {expected: [0.25, 0.5], observed: [0.1, 0.5]};
const fit = {mean: [1, 1], std: [5, 5], aleatoricStd: [3, 3], epistemicStd: [4, 4]};

/** Each figure, with `text` wherever it takes a string. */
const figures = {
  trianglePlot: (text, options) =>
    plot.trianglePlot(
      {samples, label: text, color: text},
      {
        labels: [text, `a_{${text}}`],
        derived: [{label: text, value: ([a, b]) => a * b}],
        ...options,
      },
    ),
  reliabilityPlot: (text, options) =>
    plot.reliabilityPlot(
      {...curve, label: text, color: text},
      {xLabel: text, yLabel: text, ...options},
    ),
  predictionPlot: (text, options) => plot.predictionPlot(fit, [0, 2], {labels: [text], ...options}),
  bandPlot: (text, options) => plot.bandPlot([0, 1], fit, {xLabel: text, yLabel: text, ...options}),
  historyPlot: (text, options) => plot.historyPlot({[text]: [2, 1]}, options),
  rankPlot: (text, options) =>
    plot.rankPlot({ranks: [[0], [3]], samples: 3}, {labels: [text], ...options}),
};

describe.each(Object.entries(figures))('%s', (name, draw) => {
  test("keeps the user's strings as text", () => {
    const text = `"' onload="x"><b>&amp;`;
    const svg = draw(text, {title: `${text}\u0000`});
    expectWellFormed(svg);
    expect(svg).not.toContain('\u0000');
    expect(textsOf(svg).filter((shown) => shown.includes(text)).length).toBeGreaterThanOrEqual(2);
  });

  test('repeats exactly, and refuses an unknown option', () => {
    expect(draw('red')).toBe(draw('red'));
    expect(() => draw('red', {lables: []})).toThrow(`${name}: unknown option 'lables'`);
  });
});

test('the entry loads no tf.js and nothing of Node', () => {
  const {metafile} = buildSync({
    entryPoints: ['src/plot/index.ts'],
    bundle: true,
    write: false,
    metafile: true,
    packages: 'external',
  });
  const imports = Object.values(metafile.inputs).flatMap((file) =>
    file.imports.map(({path}) => path),
  );
  expect(imports).toContain('d3-contour');
  expect(imports.filter((path) => /tensorflow|^node:/.test(path))).toEqual([]);
});

describe('trianglePlot', () => {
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
    const svg = plot.trianglePlot(posterior);
    expectWellFormed(svg);
    expect(pathsOf(svg, BLUE).map((path) => path.length > 1)).not.toContain(false);
  });

  test('puts contours and true values where the axes say', () => {
    const svg = plot.trianglePlot(unit, {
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
    const svg = plot.trianglePlot(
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
    expect(
      await leakedBy(() => expect(plot.trianglePlot(tensor)).toBe(plot.trianglePlot(rounded))),
    ).toBe(0);
    const chains = await nuts(correlated(0.5), {initial: [0, 0], warmup: 20, samples: 20, seed: 1});
    expect(plot.trianglePlot(chains)).toBe(plot.trianglePlot(chains.samples.flat()));
    const approximation = await advi(correlated(0.5), {initial: [0, 0], steps: 20, seed: 1});
    expect(plot.trianglePlot(approximation)).toBe(plot.trianglePlot(approximation.samples));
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
    [[Array(1000).fill(0)], {}, /number of parameters must be at most 30/],
  ])('refuses bad input %#', (posterior, options, message) => {
    expect(() => plot.trianglePlot(posterior, options)).toThrow(message);
  });
});

test('reliabilityPlot draws observed upwards against expected, at the size asked for', () => {
  expect(pathsOf(plot.reliabilityPlot(curve), BLUE)).toEqual([
    [
      [72.5, 261],
      [145, 145],
    ],
  ]);
  expect(plot.reliabilityPlot(curve, {width: 500, height: 300})).toContain('viewBox="0 0 500 300"');
  expect(() => plot.reliabilityPlot(curve, {width: 20})).toThrow(/width must be from/);
  expect(() => plot.reliabilityPlot({expected: [68], observed: [70]})).toThrow(
    /shares in \[0, 1\]/,
  );
});

test('predictionPlot counts the bars that reach the truth', () => {
  const prediction = {mean: [0, 0, 0, 0], std: [1, 1, 1, 1]};
  const y = [0.5, -1.5, 1.9, 3];
  expect(textsOf(plot.predictionPlot(prediction, y))).toContain('68.3% bars cover 25.0%');
  expect(textsOf(plot.predictionPlot(prediction, y, {level: 0.95}))).toContain(
    '95% bars cover 75.0%',
  );
  expect(() => plot.predictionPlot(prediction, [1, 2])).toThrow(/length of y must be 4/);
});

test('bandPlot adds the two parts in quadrature, and sorts x', () => {
  const bands = pathsOf(plot.bandPlot([1, 0], fit), 'evenodd');
  const heights = bands.map((band) => band[3][1] - band[0][1]);
  expectClose(
    heights.map((height) => (5 * height) / heights[0]),
    [5, 3, 4],
    {absolute: 0.01},
  );
  expect(bands[0].map(([x]) => x)).toEqual([0, 560, 560, 0]);
});

test("historyPlot draws a model's History, pairing each metric with its validation", async () => {
  const model = tf.sequential({layers: [tf.layers.dense({units: 1, inputShape: [1]})]});
  model.compile({optimizer: 'sgd', loss: 'meanSquaredError', metrics: ['mae']});
  const x = tf.tensor2d([1, 2], [2, 1]);
  const history = await model.fit(x, x, {epochs: 3, validationData: [x, x], verbose: 0});
  const svg = plot.historyPlot(history);
  expect(textsOf(svg)).toEqual(expect.arrayContaining(['loss', 'mae', 'Training', 'Validation']));
  expect([BLUE, 'stroke="#d55e00"'].map((color) => pathsOf(svg, color).length)).toEqual([2, 2]);
  expect(plot.historyPlot(history.history)).toBe(svg);
  expect(() => plot.historyPlot(history, {metrics: ['acc']})).toThrow(/one of 'loss', 'mae'/);
  expect(() => plot.historyPlot(Promise.resolve(history))).toThrow(/awaited/);
});

test.each([false, true])('historyPlot leaves gaps for NaN (logScale %s)', (logScale) => {
  const svg = plot.historyPlot(
    {loss: [3, 2, NaN, 1, 0.5], kl: [NaN], nll: [-1], mse: [1]},
    {logScale},
  );
  expectWellFormed(svg);
  expect(pathsOf(svg, BLUE)).toHaveLength(2);
});

test('rankPlot is flat for uniform ranks, even when the bins do not divide them', () => {
  const ranks = Array.from({length: 11 * 30}, (_, n) => [n % 11]);
  const [outline] = pathsOf(plot.rankPlot({ranks, samples: 10}, {bins: 4}), BLUE);
  expect(new Set(outline.slice(1, -1).map(([, y]) => y)).size).toBe(1);
  expect(() => plot.rankPlot({ranks, samples: 9})).toThrow(/integer from 0 to 9, got 10/);
});

test("rankPlot's band has the quantiles of scipy.stats.binom", () => {
  const band = (trials, chance) => [0.005, 0.995].map((p) => binomialQuantile(p, trials, chance));
  expect([band(500, 0.05), band(100000, 0.2)]).toEqual([
    [13, 38],
    [19675, 20326],
  ]);
});
