import * as tf from '@tensorflow/tfjs-core';
import {runOp} from '../../tfjs/op';
import {viewsOf} from '../../tfjs/wasm/heap';
import type {Route} from '../operation';
import type * as ops from '../ops';
import {broadcast} from './elementwise';
import {takes} from './launch';
import {onePass} from './pays';

/** Keeps only the places that are dropped, where the plain formula fills and copies a whole mask. */
export const dropout: Route<typeof ops.dropout> = {
  takes: (x) => onePass(x) && takes(x),
  run(x, rate, rng) {
    const dropped = rng.drops(x.size, rate);
    const apply = (input: tf.Tensor) =>
      tf.tidy(() => {
        const output = broadcast('multiply', input, tf.scalar(1 / (1 - rate)))!;
        const [from, to] = viewsOf([input, output]);
        // A product, so that a NaN stays one, as it does under a mask.
        for (let k = 0; k < dropped.length; k++) to[dropped[k]] = 0 * from[dropped[k]];
        return output;
      });
    return runOp({x}, () => ({
      value: apply(x),
      save: [],
      gradients: (dy) => ({x: () => apply(dy)}),
    }));
  },
};
