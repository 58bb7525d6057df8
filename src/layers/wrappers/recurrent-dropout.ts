import * as tf from '@tensorflow/tfjs-core';
import {cellsOf, withCellDropout} from '../../tfjs/wrapped-layer';
import {Wrapper, type WrapperArgs} from './wrapper';

/**
 * Keeps a recurrent layer's `dropout` and `recurrentDropout` on in prediction, with one mask for all
 * the steps of a sequence (Gal and Ghahramani 2016). `toBayesian` makes it.
 */
export class RecurrentDropout extends Wrapper {
  static className = 'BayesRecurrentDropout';

  constructor(args: WrapperArgs) {
    super(args, []);
  }

  override get isRandom(): boolean {
    return cellsOf(this.layer).some((cell) => cell.dropout || cell.recurrentDropout);
  }

  protected underNoise<T>(run: () => T): T {
    const {held} = this;
    if (held === 'mean') return withCellDropout(this.layer, undefined, run);
    const rng = held?.units() ?? this.noiseStream();
    const drop = (ones: tf.Tensor, rate: number) => {
      // A draw is one function, so all rows share its masks.
      const shape = held ? [1, ...ones.shape.slice(1)] : ones.shape;
      return tf.mul(ones, tf.tensor(rng.mask(tf.util.sizeFromShape(shape), rate), shape));
    };
    return withCellDropout(this.layer, drop, run);
  }
}
