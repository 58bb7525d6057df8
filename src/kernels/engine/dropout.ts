import {runOp} from '../../tfjs/op';
import {absorb} from '../../tfjs/wasm/deferred';
import type {Route} from '../operation';
import type * as ops from '../ops';
import {launch, takes} from './launch';
import {DROPOUT, masked} from './mask';
import {withStates} from './variational';

/** Keeps one bit for each entry, where the plain formula fills and copies a whole mask. */
export const dropout: Route<typeof ops.dropout> = {
  takes: (x, rate) => rate > 0 && rate < 1 && takes(x),
  run(x, rate, rng) {
    const mask = {dropped: new Int32Array(Math.ceil(x.size / 32)), gain: 1 / (1 - rate)};
    withStates([rng], (state) =>
      launch('drops', [x.size, 1 / Math.log1p(-rate)], [], [state, mask.dropped]),
    );
    return (
      absorb(x, DROPOUT, mask) ??
      runOp({x}, () => ({
        value: masked(x, mask),
        save: [],
        gradients: (dy) => ({x: () => masked(dy, mask)}),
      }))
    );
  },
};
