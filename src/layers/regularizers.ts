// The members of `bayes.regularizers`.
import * as tf from '@tensorflow/tfjs-core';
import {checkFinite, checkOptions} from '../core/options';
import {register, RegularizerBase, type Config, type Regularizer} from '../tfjs/layer-parts';

class SumRegularizer extends RegularizerBase {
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
register(SumRegularizer);

/**
 * `strength` · Σρ (default 0.01), for `rhoRegularizer`. It narrows the posterior whatever the sign
 * of ρ, where L1 would widen it for the usual, negative ρ.
 */
export function sum(args: {strength?: number} = {}): Regularizer {
  checkOptions('regularizers.sum', args, ['strength']);
  return new SumRegularizer(args);
}
