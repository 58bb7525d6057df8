import * as tf from '@tensorflow/tfjs-core';
import {operation} from '../operation';

/** x · kernel + bias. */
export const dense = operation(
  (x: tf.Tensor2D, kernel: tf.Tensor2D, bias?: tf.Tensor): tf.Tensor2D => {
    const y = tf.matMul<tf.Tensor2D>(x, kernel);
    return bias ? tf.add(y, bias) : y;
  },
);
