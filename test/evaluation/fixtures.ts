import {Rng} from 'tfjs-bayes';
import {completePrediction} from '../../src/prediction/prediction';

const times = (matrices, factor) => matrices.map((m) => m.map((r) => r.map((v) => v * factor)));

/** A prediction whose covariance is three quarters aleatoric. */
export function predictionOf(mean, covariance) {
  return completePrediction({
    mean,
    aleatoricCovariance: times(covariance, 0.75),
    epistemicCovariance: times(covariance, 0.25),
  });
}

/** One output, predicted as N(0, 1) for each of the targets. */
export function standardNormal(y) {
  return predictionOf(
    y.map(() => [0]),
    y.map(() => [[1]]),
  );
}

/**
 * Four rows of two correlated outputs, measured in `units`. By SciPy 1.17, their squared distances
 * are 0.4229, 10.829, 3.486 and 2.4174, on the ellipses of level 0.1906, 0.9955, 0.8250 and 0.7014.
 */
export function fourRows(units = [1, 1]) {
  const inUnits = (rows) => rows.map((row) => row.map((value, i) => value * units[i]));
  const covariance = [
    [1, 0.5, 2],
    [0.8, 0.3, 0.5],
    [2, -1, 3],
    [0.3, 0.25, 0.4],
  ].map(([a, b, c]) =>
    inUnits([
      [a * units[0], b * units[0]],
      [b * units[1], c * units[1]],
    ]),
  );
  return {
    p: predictionOf(
      inUnits([
        [0, 0],
        [1, -1],
        [2, 0.5],
        [-1, 3],
      ]),
      covariance,
    ),
    y: inUnits([
      [0.5, -0.3],
      [2.5, -2.2],
      [2.1, 3.4],
      [-1.8, 2.1],
    ]),
  };
}

export const UNITS = [
  [1, 1],
  [1e-9, 1e-9],
  [3e5, 3e5],
  [1e-9, 3e5],
];

/** Two correlated outputs whose true covariance is `factor` times the predicted one. */
export function miscalibrated(rows, factor, seed) {
  const rng = new Rng(seed);
  const widths = Array.from({length: rows}, () => 0.5 + rng.uniform());
  const y = widths.map((width) => {
    const [a, b] = [rng.normal(), rng.normal()].map((z) => z * width * Math.sqrt(factor));
    return [2 * a, a + 3 * b];
  });
  const covariance = widths.map(
    (width) =>
      times(
        [
          [
            [4, 2],
            [2, 10],
          ],
        ],
        width ** 2,
      )[0],
  );
  return {
    p: predictionOf(
      y.map(() => [0, 0]),
      covariance,
    ),
    y,
  };
}
