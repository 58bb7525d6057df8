import * as tf from '@tensorflow/tfjs-core';
import {checkChoice, refuse} from '../../core/options';
import {gaussian} from '../../distributions/gaussian/gaussian';
import {lowerIndex, MAX_DIMENSIONS, triangleSize} from '../../distributions/gaussian/layout';
import type {Head} from '../../distributions/head';
import type {Config} from '../../tfjs/layer-parts';
import {DenseHead, positive, type HeadArgs, type TargetStatistics} from './dense-head';

export interface GaussianHeadArgs extends HeadArgs, TargetStatistics {
  /** Default `'full'`, which takes at most 128 dimensions. */
  covariance?: 'full' | 'diagonal';
}

/** Makes a 0/1 matrix that copies value k of D to the triangle's entries (i, j) that `picks`. */
function spreader(dimensions: number, picks: (k: number, i: number, j: number) => boolean) {
  const size = triangleSize(dimensions);
  let values: Float32Array | undefined;
  return (): tf.Tensor2D => {
    if (values) return tf.tensor2d(values, [dimensions, size]);
    values = new Float32Array(dimensions * size);
    for (let i = 0; i < dimensions; i++) {
      for (let j = 0; j <= i; j++) {
        for (const k of [i, j]) if (picks(k, i, j)) values[k * size + lowerIndex(i, j)] = 1;
      }
    }
    return tf.tensor2d(values, [dimensions, size]);
  };
}

/**
 * A Gaussian over D targets. A row of the output holds the D means, then the covariance's Cholesky
 * factor, lower triangle row by row, all in the targets' units. A diagonal head of more than 128
 * dimensions holds the D means, then the D standard deviations.
 */
export class GaussianHead extends DenseHead {
  static className = 'BayesGaussianHead';
  readonly covariance: 'full' | 'diagonal';
  readonly head: Head;
  private readonly independent: boolean;
  private readonly toDiagonal = spreader(this.dimensions, (_, i, j) => i === j);
  private readonly toRows = spreader(this.dimensions, (k, i) => k === i);
  private readonly toColumns = spreader(this.dimensions, (k, _, j) => k === j);

  constructor(args: GaussianHeadArgs) {
    super(args, ['covariance']);
    const {where, dimensions} = this;
    this.covariance = checkChoice(where, 'covariance', args.covariance ?? 'full', [
      'full',
      'diagonal',
    ]);
    this.independent = this.covariance === 'diagonal' || dimensions === 1;
    if (!this.independent && dimensions > MAX_DIMENSIONS) {
      refuse(
        where,
        'dimensions',
        `at most ${MAX_DIMENSIONS}, unless covariance is 'diagonal'`,
        dimensions,
      );
    }
    this.head = gaussian(dimensions, this.covariance);
  }

  /** @internal */
  protected mapUnits(): number[] {
    return [this.dimensions, this.independent ? this.dimensions : triangleSize(this.dimensions)];
  }

  /** @internal */
  link([mean, raw]: tf.Tensor2D[]): tf.Tensor {
    const factor = this.independent ? this.diagonalFactor(raw) : this.fullFactor(raw);
    return tf.concat([this.toLocation(mean), factor], 1);
  }

  private diagonalFactor(raw: tf.Tensor): tf.Tensor {
    const std = this.toStd(raw);
    return this.head.width === 2 * this.dimensions ? std : tf.matMul(std, this.toDiagonal());
  }

  /**
   * L = S·U·diag(d), with S the targets' scales, U unit lower triangular and d ∝ softplus(raw). U
   * holds regression coefficients, which stay of order 1 however narrow the Gaussian becomes.
   */
  private fullFactor(raw: tf.Tensor): tf.Tensor {
    const toDiagonal = this.toDiagonal();
    const isDiagonal = tf.sum(toDiagonal, 0);
    const unit = tf.add(tf.mul(raw, tf.sub(1, isDiagonal)), isDiagonal);
    const columns = tf.matMul(positive(tf.matMul(raw, toDiagonal, false, true)), this.toColumns());
    const scale = tf.reshape(tf.mul(this.scale.read(), 1 / Math.LN2), [1, -1]);
    return tf.mul(tf.mul(unit, columns), tf.matMul(scale, this.toRows()));
  }

  override getConfig(): Config {
    return {...super.getConfig(), covariance: this.covariance};
  }
}
