import * as tf from '@tensorflow/tfjs-core';
import {softplus} from '../../kernels';
import {lowerIndex, triangleSize} from './layout';

/** The least conditional standard deviation, as a share of the target's scale. */
const MIN_RELATIVE_STD = 1e-6;

/** A 0/1 matrix that copies value k of D to the triangle's entries (i, j) that `picks`. */
function spreader(dimensions: number, picks: (k: number, i: number, j: number) => boolean) {
  const size = triangleSize(dimensions);
  const values = new Float32Array(dimensions * size);
  for (let i = 0; i < dimensions; i++) {
    for (let j = 0; j <= i; j++) {
      for (const k of [i, j]) if (picks(k, i, j)) values[k * size + lowerIndex(i, j)] = 1;
    }
  }
  return (): tf.Tensor2D => tf.tensor2d(values, [dimensions, size]);
}

/**
 * Turns a network's unconstrained outputs into packed Gaussians in the targets' units.
 *
 * L = S·U·diag(d), with S the targets' scales, U unit lower triangular and d ∝ softplus(raw). U
 * holds regression coefficients, which stay of order 1 however narrow the Gaussian becomes.
 */
export class Packer {
  /** How many unconstrained values make one factor L. */
  readonly width: number;
  private readonly independent: boolean;
  private readonly toDiagonal;
  private readonly toRows;
  private readonly toColumns;

  constructor(
    private readonly dimensions: number,
    covariance: 'full' | 'diagonal',
  ) {
    this.independent = covariance === 'diagonal' || dimensions === 1;
    this.width = this.independent ? dimensions : triangleSize(dimensions);
    this.toDiagonal = spreader(dimensions, (_, i, j) => i === j);
    this.toRows = spreader(dimensions, (k, i) => k === i);
    this.toColumns = spreader(dimensions, (k, _, j) => k === j);
  }

  pack(mean: tf.Tensor, raw: tf.Tensor, targetMean: tf.Tensor, targetScale: tf.Tensor): tf.Tensor {
    // softplus(0) is ln 2, and raw values of 0 should give the targets' own spread.
    const scale = tf.mul(targetScale, 1 / Math.LN2);
    const factor = this.independent ? this.diagonalFactor(raw, scale) : this.fullFactor(raw, scale);
    return tf.concat([tf.add(tf.mul(mean, targetScale), targetMean), factor], 1);
  }

  private diagonalFactor(raw: tf.Tensor, scale: tf.Tensor): tf.Tensor {
    const std = tf.mul(positive(raw), scale);
    return this.dimensions === 1 ? std : tf.matMul(std, this.toDiagonal());
  }

  private fullFactor(raw: tf.Tensor, scale: tf.Tensor): tf.Tensor {
    const toDiagonal = this.toDiagonal();
    const isDiagonal = tf.sum(toDiagonal, 0);
    const unit = tf.add(tf.mul(raw, tf.sub(1, isDiagonal)), isDiagonal);
    const columns = tf.matMul(positive(tf.matMul(raw, toDiagonal, false, true)), this.toColumns());
    const rows = tf.matMul(tf.reshape(scale, [1, -1]), this.toRows());
    return tf.mul(tf.mul(unit, columns), rows);
  }
}

function positive(raw: tf.Tensor): tf.Tensor {
  return tf.add(softplus(raw), MIN_RELATIVE_STD);
}
