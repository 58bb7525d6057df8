import fc from 'fast-check';
import * as bayes from 'tfjs-bayes';
import {normalQuantile} from '../../src/core/math/special';
import {onWasm} from '../support/backends';
import {expectClose, flat} from '../support/close';
import {closedFormLine} from '../prediction/lines';
import {standardNormal} from './fixtures';

onWasm();

const FIVE = [0.05, 0.25, 0.5, 0.75, 0.95];
const NINETY_NINE = Array.from({length: 99}, (_, i) => (i + 1) / 100);
const list = (length, make) => Array.from({length}, (_, i) => make(i));

/** The same quantiles for each of the targets `y`. */
const alike = (y, levels, quantileAt = normalQuantile) => ({
  quantiles: y.map(() => [levels.map((level) => quantileAt(level))]),
  levels,
});

test("predictQuantiles' result is scored and calibrated as it is", async () => {
  const rng = new bayes.Rng(1);
  const [x, posterior] = [list(1000, () => 1 + rng.uniform()), closedFormLine(2, 1e-3, 1)];
  const [held, fresh] = [0, 1].map(() => x.map((value) => 2 * value + 2 * rng.normal()));
  const q = await bayes.predictQuantiles(posterior, x, FIVE);
  // The noise is twice what the model says: 2Φ(z / 2) − 1.
  expectClose(bayes.coverage(q, fresh, [0.5, 0.9]), [0.264, 0.589], {absolute: 0.04});

  const calibration = JSON.parse(JSON.stringify(bayes.fitCalibration(q, held)));
  const calibrated = await bayes.predictQuantiles(posterior, x, FIVE, {calibration});
  expect(bayes.applyCalibration(q, calibration)).toEqual(calibrated);
  const {expected, observed} = bayes.reliability(bayes.applyCalibration(q, calibration), fresh);
  expect(expected).toEqual([0.5, 0.9]);
  expectClose(observed, expected, {absolute: 0.04});
  expect(() => bayes.coverage(q.slice(), fresh, [0.9])).toThrow('or {quantiles, levels}');
});

test('each target of any shape has its own coverage and margin', () => {
  const y = list(19, (n) => [[-n / 10], [n]]);
  const q = {quantiles: y.map(() => [[[1, -1]], [[1, -1]]]), levels: [0.9, 0.1]};
  expect(bayes.marginalCoverage(q, y, [0.8])).toEqual([[11 / 19], [2 / 19]]);
  expect(bayes.coverage(q, y, [0.8])).toEqual([13 / 38]);
  // Rank 16 of 19.
  const calibration = bayes.fitCalibration(q, y, {method: 'conformal', level: 0.8});
  expect(calibration.margins).toEqual([[0.5, 14]]);
  expect(bayes.applyCalibration(q, calibration)[0]).toEqual([[[1.5, -1.5]], [[15, -15]]]);
});

describe('the CRPS', () => {
  test.each([[[0.1, 0.9]], [FIVE], [NINETY_NINE]])('of a Gaussian is exact (%#)', (levels) => {
    const y = [0, 0.3, -1.7, 6];
    const {crps} = bayes.regressionScores(alike(y, levels), y);
    expectClose(crps, bayes.regressionScores(standardNormal(y), y).crps, {
      absolute: 1e-10,
      relative: 0,
    });
  });

  test('of Exp(1) tends to y + 2 exp(−y) − 3/2, and of a point is the distance', () => {
    for (const y of [0.1, 1, 3]) {
      const {crps} = bayes.regressionScores(
        alike([y], NINETY_NINE, (p) => -Math.log1p(-p)),
        [y],
      );
      expectClose(crps, y + 2 * Math.exp(-y) - 1.5, {absolute: 1e-3});
    }
    expectClose(
      bayes.regressionScores(
        alike([0, 0], FIVE, () => 2),
        [5, 1],
      ).crps,
      2,
    );
  });
});

describe('conformal calibration', () => {
  test('covers at least ⌈(n + 1) · level⌉ of its own rows, and keeps the levels in order', () => {
    const property = fc.property(
      fc.integer(),
      fc.constantFrom(0.01, 1, 100),
      fc.constantFrom(
        Number,
        (v) => Math.exp(v / 50),
        (v) => Math.round(Math.max(0, v + 5)),
      ),
      fc.constantFrom(undefined, 0.5, 0.9),
      (seed, noise, shape, level) => {
        const rng = new bayes.Rng(seed);
        const widths = list(39, () => 3 * rng.uniform());
        const quantiles = widths.map((width) => [
          FIVE.map((p) => shape(width * normalQuantile(p))),
        ]);
        const [q, y] = [{quantiles, levels: FIVE}, widths.map(() => shape(noise * rng.normal()))];
        const calibrated = bayes.applyCalibration(q, bayes.fitCalibration(q, y, {level}));
        for (const at of level ? [level] : [0.5, 0.9]) {
          expect(bayes.coverage(calibrated, y, [at])[0]).toBeGreaterThanOrEqual((40 * at) / 39);
        }
      },
    );
    fc.assert(property, {seed: 1, numRuns: 60});
  });

  test('keeps positive bounds positive and counts whole', () => {
    const ends = (y, quantileAt) => {
      const q = alike(y, [0.1, 0.9], quantileAt);
      return bayes.applyCalibration(q, bayes.fitCalibration(q, y))[0][0];
    };
    expectClose(
      ends([1, 2, 50, 0.5], (p) => (p < 0.5 ? 0.2 : 5)),
      [0.02, 50],
    );
    expect(ends([1, 2, 9, 0], (p) => (p < 0.5 ? 1 : 3))).toEqual([0, 9]);
  });

  test('is not moved by one wild target', () => {
    const y = list(200, (n) => normalQuantile((n + 0.5) / 200));
    const margins = (targets) => flat(bayes.fitCalibration(alike(y, FIVE), targets).margins);
    expectClose(margins(y.with(100, -9999)), margins(y), {absolute: 0.06});
  });
});

describe('refuses', () => {
  const y = [0, 1, 2];
  const q = alike(y, [0.25, 0.75]);
  const fitted = () => bayes.fitCalibration(q, y);
  const scale = {version: 1, method: 'temperature', scale: 2};
  test.each([
    ['needs the quantiles at 0.025 and 0.975', () => bayes.coverage(q, y, [0.95])],
    ['samples must be left out', () => bayes.coverage(q, y, [0.5], {samples: 9})],
    ['in pairs', () => bayes.reliability(alike(y, [0.1, 0.5]), y)],
    ['row 0 fall as their levels rise', () => bayes.reliability({...q, levels: [0.75, 0.25]}, y)],
    ['must be [rows, outputs, 5]', () => bayes.reliability({...q, levels: FIVE}, y)],
    ['must be [3, 1], as predicted', () => bayes.regressionScores(q, [1, 2])],
    [
      "for quantiles, must be one of 'conformal'",
      () => bayes.fitCalibration(q, y, {method: 'beta'}),
    ],
    ['at least 9 rows, got 3', () => bayes.fitCalibration(alike(y, FIVE), y)],
    ['as fitCalibration on quantiles sets it', () => bayes.applyCalibration(q, scale)],
    [
      'as fitCalibration on moments sets it',
      () => bayes.applyCalibration(standardNormal(y), fitted()),
    ],
    ['at 0.25 and 0.75', () => bayes.applyCalibration(alike(y, [0.1, 0.9]), fitted())],
    ['margins must be [1, 1]', () => bayes.applyCalibration(q, {...fitted(), margins: [[1, 2]]})],
  ])('%s', (message, call) => expect(call).toThrow(message));
});
