import * as tf from '@tensorflow/tfjs-core';
import {ScalingLayer} from './scaling';
import type {LayerArgs, Shape} from '../../tfjs/layer-parts';

export interface StandardizeArgs extends LayerArgs {
  /** One number, or one for each feature. By default the first `bayes.fit` measures it. */
  mean?: number | number[];
  std?: number | number[];
}

/**
 * (x − mean) / std, with one mean and one std for each entry of the last axis: a feature of a table,
 * or a channel of an image. They are 0 and 1 until they are given or measured.
 */
export class Standardize extends ScalingLayer {
  static className = 'BayesStandardize';

  constructor(args: StandardizeArgs = {}) {
    super(args, [], ['mean', 'std']);
  }

  override build(inputShape: Shape | Shape[]): void {
    this.addStatistics(this.fixInputAxis(inputShape as Shape, -1));
    this.built = true;
  }

  protected forward(x: tf.Tensor): tf.Tensor {
    return tf.div(tf.sub(x, this.shift.read()), this.scale.read());
  }
}
