import {table} from './common';

export const SETTINGS = {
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
