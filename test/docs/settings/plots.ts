import {regressor, table} from './common';

const TURN = 2 * Math.PI;

export const SETTINGS = {
  followUp: () => ({
    survey: table(3000, 3).map(([a, b, c]) => [
      (0.1 * a + TURN) % TURN,
      0.02 * Math.abs(b),
      Math.round(3 + c),
    ]),
    followUp: table(300, 2).map(([a, b]) => [0.05 * Math.abs(a), TURN - 0.2 + 0.06 * b]),
  }),
  predictQuantiles: () => ({
    model: regressor(1),
    grid: table(9, 1),
    x: table(9, 1),
    y: table(9, 1),
  }),
  trianglePlot: () => ({
    samples: table(200, 3).map(([a, b, c]) => [
      2e-9 + 1e-10 * a,
      0.12 + 0.01 * b,
      0.05 * Math.abs(c),
    ]),
    mean: [2e-9, 0.12, 0.05],
    covariance: [
      [1e-20, 0, 0],
      [0, 1e-4, 0],
      [0, 0, 1e-4],
    ],
  }),
};
