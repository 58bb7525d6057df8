import * as tf from '@tensorflow/tfjs-core';
import {checkChoice, checkPositive, refuse} from '../../core/options';
import {negativeBinomial, poisson} from '../../distributions/counts';
import type {Head} from '../../distributions/head';
import {inBlocks, independent} from '../../distributions/independent';
import type {Config} from '../../tfjs/layer-parts';
import {DenseHead, SCALE_OPTIONS, type HeadArgs, type TargetStatistics} from './dense-head';

export interface CountHeadArgs extends HeadArgs, TargetStatistics {
  /** Default `'negativeBinomial'`, which learns the variance. A Poisson's variance equals its mean. */
  distribution?: 'negativeBinomial' | 'poisson';
}

/** eˣ, kept in a range where the likelihood and its gradient are finite in float32. */
const boundedExp = (x: tf.Tensor) => tf.exp(tf.clipByValue(x, -18, 18));

/**
 * An independent count for each target. A row of the output holds the D means μ, and for the negative
 * binomial then the D sizes r, which make the variance μ + μ² / r.
 */
export class CountHead extends DenseHead {
  static className = 'BayesCountHead';
  readonly distribution: 'negativeBinomial' | 'poisson';
  readonly head: Head;

  constructor(args: CountHeadArgs) {
    super(args, ['distribution']);
    const {where, dimensions} = this;
    const given = args.distribution ?? 'negativeBinomial';
    this.distribution = checkChoice(where, 'distribution', given, ['negativeBinomial', 'poisson']);
    for (const mean of [args.targetMean ?? []].flat()) checkPositive(where, 'targetMean', mean);
    for (const name of SCALE_OPTIONS) {
      if (given !== 'poisson' || args[name] == null) continue;
      refuse(where, name, 'left out, since a Poisson has no spread to learn', args[name]);
    }
    const family = given === 'poisson' ? poisson : negativeBinomial;
    this.head = independent(family, inBlocks(dimensions, this.mapUnits().length));
  }

  /** @internal */
  protected mapUnits(): number[] {
    return this.distribution === 'poisson' ? [this.dimensions] : [this.dimensions, this.dimensions];
  }

  /** @internal */
  link([rate, dispersion]: tf.Tensor2D[]): tf.Tensor {
    // A mean of 0 has not been measured, or is that of counts which were all 0.
    const typical = tf.add(this.shift.read(), tf.sub(1, tf.sign(this.shift.read())));
    // Large counts that vary by a small share need as small a step in their logarithm.
    const variation = tf.minimum(tf.div(this.scale.read(), typical), 1);
    const mean = tf.mul(boundedExp(tf.mul(rate, variation)), typical);
    if (!dispersion) return mean;
    return tf.concat([mean, tf.div(boundedExp(tf.mul(dispersion, -2)), tf.square(variation))], 1);
  }

  override getConfig(): Config {
    return {...super.getConfig(), distribution: this.distribution};
  }
}
