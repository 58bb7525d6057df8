import type {Data} from '../core/data';
import {LOG_TWO_PI, normalCdf, normalPdf} from '../core/math/special';
import {average} from '../core/math/statistics';
import {reliabilityOf} from './coverage';
import {type Gaussians, readResiduals, whiten} from './residuals';

/** Lower is better for each. All but `nll` and `calibrationError` average rows and outputs. */
export interface RegressionScores {
  /** Mean squared error, in the targets' units squared. */
  mse: number;
  rmse: number;
  /** The joint negative log density of a row under N(mean, covariance), in nats. */
  nll: number;
  /** Continuous ranked probability score, in the targets' units. */
  crps: number;
  /** The mean absolute gap between the `reliability` curve and the diagonal. */
  calibrationError: number;
  /** The root of the mean predicted variance, in the targets' units. */
  sharpness: number;
}

/** σ [z (2Φ(z) − 1) + 2φ(z) − 1/√π], with z = error / σ. */
function gaussianCrps(error: number, std: number): number {
  const z = error / std;
  return std * (z * (2 * normalCdf(z) - 1) + 2 * normalPdf(z) - 1 / Math.sqrt(Math.PI));
}

/**
 * Accuracy, proper scores and calibration of a prediction.
 *
 * @param y `[N, D]` targets, or `[N]` for one output.
 */
export function regressionScores(prediction: Gaussians, y: Data): RegressionScores {
  const where = 'regressionScores';
  const residuals = readResiduals(where, prediction, y);
  const {dimensions} = residuals;
  const {distances, logDeterminants} = whiten(where, residuals);
  const {expected, observed} = reliabilityOf(distances, dimensions);
  const errors = residuals.errors.flat();
  const variances = residuals.covariance.flatMap((matrix) => matrix.map((row, i) => row[i]));
  const mse = average(errors.map((error) => error ** 2));
  return {
    mse,
    rmse: Math.sqrt(mse),
    nll: (average(distances) + average(logDeterminants) + dimensions * LOG_TWO_PI) / 2,
    crps: average(errors.map((error, i) => gaussianCrps(error, Math.sqrt(variances[i])))),
    calibrationError: average(observed.map((share, i) => Math.abs(share - expected[i]))),
    sharpness: Math.sqrt(average(variances)),
  };
}
