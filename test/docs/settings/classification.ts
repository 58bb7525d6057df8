import * as tf from '@tensorflow/tfjs';
import * as bayes from 'tfjs-bayes';
import {classification} from './common';

const classes = {filters: 3, kernelSize: 1, activation: 'softmax'} as const;

export const SETTINGS = {
  'inputShape: [784]': () => classification(784),
  segmenter: () => ({
    segmenter: tf.sequential({
      layers: [bayes.layers.flipoutConv2d({inputShape: [4, 4, 1], ...classes})],
    }),
    images: tf.ones([2, 4, 4, 1]),
  }),
};
