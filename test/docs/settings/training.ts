import {regression, table} from './common';

export const SETTINGS = {
  simulateBatch: () => ({
    ...regression(),
    simulateBatch: (i) => ({xs: table(2, 8), ys: [[i % 2], [0]]}),
  }),
};
