import * as tf from '@tensorflow/tfjs';

export const SETTINGS = {
  'await advi': () => ({logDensity: (p) => p.log().mul(3).add(tf.sub(1, p).log().mul(7)).sum()}),
};
