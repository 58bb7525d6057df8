import type * as tf from '@tensorflow/tfjs-core';
import * as tfl from '@tensorflow/tfjs-layers';

type Recover = (model: tfl.LayersModel) => tf.Scalar[];

const installed = new Set<Recover>();

/**
 * tf.js drops the losses of a model inside TimeDistributed, and of layers inside a user's layer.
 * From now on, every model adds what `recover` returns after it has collected its own losses.
 */
export function recoverDroppedLosses(recover: Recover): void {
  if (installed.has(recover)) return;
  installed.add(recover);
  const {prototype} = tfl.LayersModel;
  const {calculateLosses} = prototype;
  prototype.calculateLosses = function (this: tfl.LayersModel) {
    return [...calculateLosses.call(this), ...recover(this)];
  };
}
