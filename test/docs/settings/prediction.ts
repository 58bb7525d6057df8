import * as tf from '@tensorflow/tfjs';
import {regression, table} from './common';

export const SETTINGS = {
  readBatch: () => ({
    ...regression(),
    files: ['a', 'b'],
    readBatch: async (file) => tf.tensor(table(file.length + 1, 8)),
  }),
};
