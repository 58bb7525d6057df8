import * as tf from '@tensorflow/tfjs';
import * as bayes from 'tfjs-bayes';
import {sampleMoments} from '../../src/core/math/statistics';
import {onWasm} from '../support/backends';
import {expectClose} from '../support/close';
import {fourRows, miscalibrated, predictionOf, standardNormal, UNITS} from './fixtures';

onWasm();

const exactly = {absolute: 0, relative: 1e-9};

describe.each(UNITS)('in units of %p and %p', (...units) => {
  const {p, y} = fourRows(units);

  test('rows enter the ellipse at the levels that SciPy gives', () => {
    const levels = [0.19, 0.191, 0.701, 0.702, 0.825, 0.826, 0.995, 0.996];
    expect(bayes.coverage(p, y, levels)).toEqual([0, 0.25, 0.25, 0.5, 0.5, 0.75, 0.75, 1]);
  });

  test('each output has its own intervals', () => {
    // SciPy's 2Φ(|z|) − 1: 0.383, 0.906, 0.056, 0.856, and 0.168, 0.910, 0.906, 0.845.
    expect(bayes.marginalCoverage(p, y, [0.1, 0.85, 0.908])).toEqual([
      [0.25, 0.5, 1],
      [0, 0.5, 0.75],
    ]);
  });

  test("the NLL is SciPy's, and the calibration error has no units", () => {
    const {nll, calibrationError} = bayes.regressionScores(p, y);
    expectClose(nll, 3.750024703029 + Math.log(units[0] * units[1]), exactly);
    expectClose(calibrationError, 0.184848484848, exactly);
  });
});

test.each([1, 1e-9, 3e5])('scores carry a unit of %p', (unit) => {
  const {p, y} = fourRows([unit, unit]);
  const {mse, rmse, crps, sharpness} = bayes.regressionScores(p, y);
  // The CRPS is scipy.integrate.quad of its definition, ∫ (F(t) − [t ≥ y])² dt.
  const expected = [1.7375 * unit, Math.sqrt(1.7375), 0.7476413229, Math.sqrt(1.25)];
  expectClose(
    [mse, rmse, crps, sharpness],
    expected.map((value) => value * unit),
    exactly,
  );
});

test('reliability follows the closed form for a covariance that is half the truth', () => {
  const {p, y} = miscalibrated(4000, 2, 1);
  const {expected, observed} = bayes.reliability(p, y);
  expect([expected[0], expected.at(-1), expected.length]).toEqual([0.01, 0.99, 99]);
  expectClose(
    observed,
    expected.map((level) => 1 - Math.sqrt(1 - level)),
    {absolute: 0.025},
  );
});

test('targets may be tensors, typed arrays or flat lists, and are left alone', () => {
  const y = [0.5, -1.5, 2.5, 0];
  const tensors = [tf.tensor1d(y), tf.tensor2d(y, [4, 1])];
  const before = tf.memory().numTensors;
  for (const form of [y, Float32Array.from(y), y.map((value) => [value]), ...tensors]) {
    expect(bayes.coverage(standardNormal(y), form, [0.683, 0.955])).toEqual([0.5, 0.75]);
  }
  expect(tf.memory().numTensors).toBe(before);
  tf.dispose(tensors);
});

describe("Hotelling's T²", () => {
  test("is Student's prediction interval for one output", () => {
    // t(0.975, 4) = 2.776445 (SciPy), times √(6/4) for a variance divided by 5, is 3.40044.
    const y = [3.4004, 3.4005];
    expect(bayes.coverage(standardNormal(y), y, [0.95], {samples: 5})).toEqual([0.5]);
    expect(bayes.marginalCoverage(standardNormal(y), y, [0.95], {samples: 5})).toEqual([[0.5]]);
  });

  test('restores the coverage that χ² loses when moments come from six draws', () => {
    const rng = new bayes.Rng(2);
    const draw = () => Array.from(rng.normals(3));
    const rows = Array.from({length: 3000}, () => sampleMoments(Array.from({length: 6}, draw)));
    const p = {
      mean: rows.map(({mean}) => mean),
      covariance: rows.map(({covariance}) => covariance.map((r) => r.map((v) => (v * 5) / 6))),
    };
    const y = rows.map(draw);
    expectClose(bayes.coverage(p, y, [0.683, 0.95], {samples: 6}), [0.683, 0.95], {absolute: 0.02});
    expect(bayes.coverage(p, y, [0.95])[0]).toBeLessThan(0.6);
  });
});

describe('sampleCoverage', () => {
  // Evenly spaced quantiles of Exp(1), whose highest-density interval is [0, −ln(1 − level)].
  const exponential = (count) =>
    Array.from({length: count}, (_, i) => -Math.log((i + 0.5) / count));

  test('uses the highest-density interval, not the central one', () => {
    const y = [0.01, 0.68, 0.71, 2.28, 2.33].map((value) => [value * 1e-9, -value * 3e5]);
    const draws = exponential(2000).map((value) => y.map(() => [value * 1e-9, -value * 3e5]));
    expect(bayes.sampleCoverage(draws, y, [0.5, 0.9])).toEqual([
      [0.4, 0.8],
      [0.4, 0.8],
    ]);
  });

  test('keeps rows apart', () => {
    const draws = exponential(200).map((value) => [[value], [100 + value], [200 + value]]);
    expect(bayes.sampleCoverage(draws, [0.2, 100.2, 0.2], [0.5])).toEqual([[2 / 3]]);
  });

  test('refuses too few draws and the wrong shape', () => {
    const draws = (count) => exponential(count).map((value) => [[value]]);
    expect(bayes.sampleCoverage(draws(39), [1], [0.95])).toEqual([[1]]);
    expect(() => bayes.sampleCoverage(draws(38), [1], [0.95])).toThrow(/at least 39 draws, got 38/);
    expect(() => bayes.sampleCoverage([[1], [2]], [1], [0.5])).toThrow(/\[draws, rows, outputs\]/);
  });
});

describe.each([
  ['coverage', (p, y) => bayes.coverage(p, y, [0.5])],
  ['marginalCoverage', (p, y) => bayes.marginalCoverage(p, y, [0.5])],
  ['reliability', bayes.reliability],
  ['regressionScores', bayes.regressionScores],
  ['fitCalibration', bayes.fitCalibration],
])('%s', (name, call) => {
  const {p, y} = fourRows();

  test('names the row of a zero covariance', () => {
    const covariance = p.covariance.with(2, [
      [0, 0],
      [0, 0],
    ]);
    expect(() => call({...p, covariance}, y)).toThrow(
      `${name}: the covariance of row 2 is singular`,
    );
  });

  test('refuses a Cholesky factor given for a covariance', () => {
    const covariance = p.covariance.with(1, [
      [2, 0],
      [1, 3],
    ]);
    expect(() => call({...p, covariance}, y)).toThrow('covariance of row 1 must be symmetric');
  });

  test('refuses targets and predictions that do not fit', () => {
    expect(() => call(p, y.slice(1))).toThrow('must be [4, 2], as predicted, got [3, 2]');
    expect(() => call(p, [1, 2, 3, 4])).toThrow('got [4, 1]');
    expect(() => call(p, y.with(1, [0, NaN]))).toThrow('y[1][1] is NaN');
    expect(() => call(Promise.resolve(p), y)).toThrow(/await/);
    expect(() => call({mean: p.mean}, y)).toThrow(/prediction.covariance must be/);
    expect(() => call({...p, covariance: p.std}, y)).toThrow('[4, 2, 2], got [4, 2]');
  });
});

test('perfectly correlated outputs are singular in any units', () => {
  const p = predictionOf(
    [[0, 0]],
    [
      [
        [1e-18, 3e-4],
        [3e-4, 9e10],
      ],
    ],
  );
  expect(() => bayes.coverage(p, [[0, 0]], [0.5])).toThrow(/row 0 is singular/);
});

test('levels and options are checked', () => {
  const {p, y} = fourRows();
  expect(() => bayes.coverage(p, y, [0.5, 95])).toThrow(/levels\[1\] must be .* \(0, 1\), got 95/);
  expect(() => bayes.coverage(p, y, 0.95)).toThrow(/levels must be an array/);
  expect(() => bayes.coverage(p, y, [0.5], {draws: 5})).toThrow(/unknown option 'draws'/);
  expect(() => bayes.coverage(p, y, [0.5], {samples: 2})).toThrow(
    /more than the number of outputs/,
  );
});
