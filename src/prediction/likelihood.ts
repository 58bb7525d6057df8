import {formatShape} from '../core/data';
import {checkNonNegative, refuse} from '../core/options';
import {
  MAX_DIMENSIONS,
  unpack,
  zeroGaussian,
  type Gaussian,
} from '../distributions/gaussian/layout';
import type {GaussianHead} from '../layers/heads/gaussian-head';
import type {Outputs} from './run-plan';

export interface NoiseOption {
  /**
   * For a model with no Gaussian head: the standard deviation of the noise on its outputs, as one
   * number or one for each output. 0 is allowed.
   */
  noiseStd?: number | number[];
}

/** Reads each row of a model's outputs as a Gaussian over the targets. */
export class Likelihood {
  constructor(
    private readonly where: string,
    private readonly head: GaussianHead | undefined,
    private readonly noiseStd: NoiseOption['noiseStd'],
  ) {
    if (head && noiseStd !== undefined) {
      refuse(where, 'noiseStd', 'left out, since the Gaussian head predicts the noise', noiseStd);
    }
    if (!head && noiseStd === undefined) {
      throw new Error(
        `${where}: the model does not end in a gaussianHead, so the noise on its outputs is ` +
          'unknown. Pass noiseStd (0 is allowed), or use predictClasses for a classifier.',
      );
    }
    for (const std of [noiseStd === undefined ? [] : noiseStd].flat()) {
      checkNonNegative(where, 'noiseStd', std);
    }
  }

  private blank(shape: number[]): Gaussian {
    const {where, head, noiseStd = 0} = this;
    const dimensions = head?.dimensions ?? shape[1] ?? 1;
    if (shape.length > 2 || dimensions > MAX_DIMENSIONS) {
      throw new Error(
        `${where}: the outputs have shape ${formatShape([null, ...shape.slice(1)])}, but ` +
          `covariances are kept for rows of at most ${MAX_DIMENSIONS} values. Use bayes.sample.`,
      );
    }
    if (Array.isArray(noiseStd) && noiseStd.length !== dimensions) {
      refuse(where, 'noiseStd', `a number or an array of ${dimensions}`, noiseStd);
    }
    const gaussian = zeroGaussian(dimensions);
    gaussian.factor.forEach(
      (row, i) => (row[i] = Array.isArray(noiseStd) ? noiseStd[i] : noiseStd),
    );
    return gaussian;
  }

  /** Calls `visit` for each row. The Gaussian is overwritten by the next row's. */
  forEach(
    {values, shape, firstRow}: Outputs,
    visit: (gaussian: Gaussian, row: number) => void,
  ): void {
    const gaussian = this.blank(shape);
    const {mean} = gaussian;
    const width = values.length / shape[0];
    for (let n = 0; n < shape[0]; n++) {
      if (this.head) unpack(values, n * width, gaussian);
      else for (let i = 0; i < width; i++) mean[i] = values[n * width + i];
      visit(gaussian, firstRow + n);
    }
  }
}
