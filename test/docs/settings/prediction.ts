import * as tf from '@tensorflow/tfjs';
import * as bayes from 'tfjs-bayes';
import {regression, table} from './common';

export const SETTINGS = {
  readBatch: () => ({
    ...regression(),
    files: ['a', 'b'],
    readBatch: async (file) => tf.tensor(table(file.length + 1, 8)),
  }),
  forecaster: () => ({
    forecaster: tf.sequential({
      layers: [
        bayes.layers.flipoutDense({inputShape: [4, 2], units: 3}),
        bayes.layers.gaussianHead({dimensions: 1}),
      ],
    }),
    sequences: [table(4, 2)],
  }),
};
