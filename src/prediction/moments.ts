import {lowerIndex, triangleSize} from '../distributions/gaussian/layout';
import type {Rows} from '../core/math/linalg';
import {completePrediction, type Prediction} from './prediction';

/** One row's mixture of Gaussians, summed up as its components arrive (Welford's update). */
export class RunningMoments {
  private count = 0;
  private readonly mean: number[];
  /** Lower triangles, row by row, of Σₜ covarianceₜ and of Σₜ (μₜ − μ̄)(μₜ − μ̄)ᵀ. */
  private readonly within: number[];
  private readonly between: number[];

  constructor(dimensions: number) {
    const zeros = (length: number) => new Array<number>(length).fill(0);
    this.mean = zeros(dimensions);
    this.within = zeros(triangleSize(dimensions));
    this.between = zeros(this.within.length);
  }

  private addMean(value: readonly number[]): void {
    const {mean, between} = this;
    const count = ++this.count;
    for (let i = 0, at = 0; i < mean.length; i++) {
      const before = value[i] - mean[i];
      mean[i] += before / count;
      for (let j = 0; j <= i; j++) between[at++] += before * (value[j] - mean[j]);
    }
  }

  addCovariance(mean: readonly number[], covariance: Rows): void {
    this.addMean(mean);
    for (let i = 0, at = 0; i < mean.length; i++) {
      for (let j = 0; j <= i; j++) this.within[at++] += covariance[i][j];
    }
  }

  /** Adds a component whose covariance is LLᵀ. */
  addFactor(mean: readonly number[], factor: Rows): void {
    this.addMean(mean);
    for (let i = 0, at = 0; i < mean.length; i++) {
      for (let j = 0; j <= i; j++, at++) {
        for (let k = 0; k <= j; k++) this.within[at] += factor[i][k] * factor[j][k];
      }
    }
  }

  private average(triangle: number[]): number[][] {
    const entry = (i: number, j: number) => triangle[lowerIndex(i, j)] / this.count;
    return this.mean.map((_, i) => this.mean.map((_, j) => (j <= i ? entry(i, j) : entry(j, i))));
  }

  static toPrediction(rows: RunningMoments[]): Prediction {
    return completePrediction({
      mean: rows.map((row) => row.mean),
      aleatoricCovariance: rows.map((row) => row.average(row.within)),
      epistemicCovariance: rows.map((row) => row.average(row.between)),
    });
  }
}
