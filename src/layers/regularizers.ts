// The members of `bayes.regularizers`.
import * as tf from '@tensorflow/tfjs-core';
import * as tfl from '@tensorflow/tfjs-layers';
import {checkFinite, checkOptions} from '../core/options';
import type {Config, Regularizer} from '../tfjs/layer-parts';

// Layers accept only instances of this class, which tf.js does not export.
const Base = Object.getPrototypeOf(tfl.regularizers.l2().constructor) as new () => Regularizer;

class SumRegularizer extends Base {
  static className = 'BayesSumRegularizer';
  private readonly strength: number;

  constructor(args: {strength?: number}) {
    super();
    this.strength = checkFinite('regularizers.sum', 'strength', args.strength ?? 0.01);
  }

  apply(x: tf.Tensor): tf.Scalar {
    return tf.tidy(() => tf.mul(this.strength, tf.sum(x)));
  }

  getConfig(): Config {
    return {strength: this.strength};
  }
}
tf.serialization.registerClass(SumRegularizer as never);

/**
 * `strength` · Σρ (default 0.01), for `rhoRegularizer`. It narrows the posterior whatever the sign
 * of ρ, where L1 would widen it for the usual, negative ρ.
 */
export function sum(args: {strength?: number} = {}): Regularizer {
  checkOptions('regularizers.sum', args, ['strength']);
  return new SumRegularizer(args);
}
