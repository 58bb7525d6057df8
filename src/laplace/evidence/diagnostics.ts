import {sumOf} from '../../core/math/statistics';
import type {Warn} from '../../core/warnings';
import type {Approximation} from './approximate';
import type {Problem} from '../problem';

/** With γ above this share of the targets, the residuals say next to nothing about the noise. */
const MOST_DETERMINED = 0.9;
/** Hidden layers with a smaller γ take no part in the fit. */
const LEAST_HIDDEN = 0.1;
/** Residuals this many times the targets' spread do not come from a trained model. */
const WORST_FIT = 1.5;

/** Warns where the evidence has been maximized, but its answer should not be trusted. */
export function warnOfDoubts(problem: Problem, found: Approximation, warn: Warn): void {
  const {network, rowWeights} = problem;
  const {prior, determined, noiseStd, noiseFactor} = found;
  const targets = network.width * sumOf(rowWeights, Number);
  if (network.output === 'linear' && !problem.noiseStd) {
    if (sumOf(determined, Number) > MOST_DETERMINED * targets) {
      warn(
        `the model is flexible enough to pass through all ${targets} target values, so they cannot ` +
          'show how large the noise is. Pass noiseStd, or use more rows.',
      );
    }
    const spreads = network.blocks.at(-1)?.scaling.outputs?.std ?? [];
    const misfit = spreads.findIndex(
      (std, k) => noiseStd[k] / noiseFactor ** 0.5 > WORST_FIT * std,
    );
    if (misfit >= 0) {
      warn(
        `the model predicts column ${misfit} of y worse than its mean would. Train it first, on ` +
          'targets in these units, or use fitLaplace.',
      );
    }
  }
  const hidden = determined.filter((_, g) => prior[g].block.layer !== network.last);
  if (
    network.last.weights.length > 0 &&
    hidden.length > 0 &&
    sumOf(hidden, Number) < LEAST_HIDDEN
  ) {
    warn(
      'the targets show no dependence on the inputs, so the fit is flat and its error bars do not ' +
        'grow away from the data. Do not trust them there.',
    );
  }
}

/** @param limits holds, for each output, the most noise that neighboring rows leave room for. */
export function warnOfMissedDetail({noiseStd}: Approximation, limits: number[], warn: Warn): void {
  const column = limits.findIndex((limit, k) => noiseStd[k] > limit);
  if (column < 0) return;
  warn(
    `the fit is too smooth. It gives ${noiseStd.length > 1 ? `column ${column} of y` : 'y'} a ` +
      `noise of ${noiseStd[column].toPrecision(2)}, but rows with similar inputs differ by much ` +
      'less. Use more units or epochs, or tanh units.',
  );
}
