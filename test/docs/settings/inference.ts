import * as tf from '@tensorflow/tfjs';
import {table} from './common';

export const SETTINGS = {
  'inference.advi': () => ({
    logDensity: (p: tf.Tensor1D) => p.log().mul(300).add(tf.sub(1, p).log().mul(700)).sum(),
  }),
  sampleWeights: () => {
    const x = table(100, 1).map((_, n) => [n / 49.5 - 1]);
    return {x, y: table(100, 1).map(([noise], n) => [2 * x[n][0] + 0.5 * noise])};
  },
  saveStanCsv: () => ({result: {samples: [table(100, 2), table(100, 2)], names: ['a', 'b']}}),
};
