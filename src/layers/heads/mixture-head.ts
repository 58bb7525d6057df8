import * as tf from '@tensorflow/tfjs-core';
import {checkCount} from '../../core/options';
import type {Head} from '../../distributions/head';
import {inBlocks, independent} from '../../distributions/independent';
import {mixture} from '../../distributions/mixture';
import {normal} from '../../distributions/normal';
import type {Config} from '../../tfjs/layer-parts';
import {DenseHead, type HeadArgs, type TargetStatistics} from './dense-head';

export interface MixtureHeadArgs extends HeadArgs, TargetStatistics {
  /** K, the number of Gaussians. Default 3. */
  components?: number;
}

/**
 * A mixture of K diagonal Gaussians (Bishop 1994), for targets that have several possible values. A
 * row of the output holds D means and D standard deviations for each component, then the K logits of
 * the components' weights.
 */
export class MixtureHead extends DenseHead {
  static className = 'BayesMixtureHead';
  readonly components: number;
  readonly head: Head;

  constructor(args: MixtureHeadArgs) {
    super(args, ['components']);
    this.components = checkCount(this.where, 'components', args.components ?? 3);
    this.head = mixture(independent(normal, inBlocks(this.dimensions, 2)), this.components);
  }

  /** @internal */
  protected mapUnits(): number[] {
    return [this.components * this.dimensions, this.components * (this.dimensions + 1)];
  }

  /** @internal */
  link([means, spread]: tf.Tensor2D[]): tf.Tensor {
    const {components, dimensions} = this;
    const [stds, logits] = tf.split(spread, [components * dimensions, components], 1);
    const byComponent = (x: tf.Tensor) => tf.reshape(x, [-1, components, dimensions]);
    // Components that start on top of each other take long to part, so they tile the targets' range.
    const offsets = Array.from({length: components}, (_, k) => [
      (3 * (k + 0.5)) / components - 1.5,
    ]);
    const location = this.toLocation(tf.add(byComponent(means), offsets));
    const std = tf.mul(this.toStd(byComponent(stds)), 1 / components);
    return tf.concat([tf.reshape(tf.concat([location, std], 2), [means.shape[0], -1]), logits], 1);
  }

  override getConfig(): Config {
    return {...super.getConfig(), components: this.components};
  }
}
