import * as tf from '@tensorflow/tfjs-core';
import {runOp} from '../../tfjs/op';
import {viewsOf} from '../../tfjs/wasm/heap';
import type {Route} from '../operation';
import type * as ops from '../ops';
import {broadcast} from './elementwise';
import {takes} from './launch';
import {onePass} from './pays';

/** A JavaScript array cannot grow much past this. */
const MOST_DROPS = 2 ** 25;

/** Keeps only the places that are dropped, where the plain formula fills and copies a whole mask. */
export const dropout: Route<typeof ops.dropout> = {
  takes: (x, rate) => onePass(x) && rate * x.size < MOST_DROPS && takes(x),
  run(x, rate, rng) {
    const dropped: number[] = [];
    rng.forEachDrop(x.size, rate, (index) => dropped.push(index));
    const apply = (input: tf.Tensor) =>
      tf.tidy(() => {
        const output = broadcast('multiply', input, tf.scalar(1 / (1 - rate)))!;
        const [from, to] = viewsOf([input, output]);
        // A product, so that a NaN stays one, as it does under a mask.
        for (const index of dropped) to[index] = 0 * from[index];
        return output;
      });
    return runOp({x}, () => ({
      value: apply(x),
      save: [],
      gradients: (dy) => ({x: () => apply(dy)}),
    }));
  },
};
