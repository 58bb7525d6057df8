import type {Data} from '../core/data';
import {LOG_TWO_PI, normalCdf, normalPdf} from '../core/math/special';
import {average} from '../core/math/statistics';
import {checkOptions} from '../core/options';
import {warner, type Warn, type WarningOptions} from '../core/warnings';
import {centralIntervals, isQuantiles, type Quantiles} from '../prediction/quantiles/read';
import {quantileReliability, reliabilityOf, type Reliability} from './coverage';
import {mapEnds, quantileCrps, readTrial, type QuantileTrial} from './quantiles';
import {
  readResiduals,
  standardize,
  warnOfOutliers,
  whiten,
  type ElementGaussians,
  type Gaussians,
} from './residuals';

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

type QuantileScores = Pick<RegressionScores, 'crps' | 'calibrationError'>;

const WHERE = 'regressionScores';
const OUTLIER_EFFECT = 'It is counted, and may dominate every score but calibrationError.';

const gapToDiagonal = ({expected, observed}: Reliability) =>
  average(observed.map((share, i) => Math.abs(share - expected[i])));

function quantileScores(trial: QuantileTrial, warn: Warn): QuantileScores {
  const widest = centralIntervals(WHERE, trial.levels).reverse()[0];
  // The interval of a count may be a single number.
  const scaled = mapEnds(
    trial,
    widest,
    (low, high, y) => (y - (low + high) / 2) / (high - low || 1),
  );
  warnOfOutliers(warn, scaled, trial.shape[0], OUTLIER_EFFECT);
  return {
    crps: average(quantileCrps(WHERE, trial)),
    calibrationError: gapToDiagonal(quantileReliability(WHERE, trial)),
  };
}

/** The scores that quantiles allow. The more levels they have, the more exact these are. */
export function regressionScores(
  prediction: Quantiles,
  y: Data,
  options?: WarningOptions,
): QuantileScores;
/**
 * Accuracy, proper scores and calibration of a prediction.
 *
 * @param y `[N, D]` targets, or `[N]` for one output.
 */
export function regressionScores(
  prediction: Gaussians | ElementGaussians,
  y: Data,
  options?: WarningOptions,
): RegressionScores;
export function regressionScores(
  prediction: Gaussians | ElementGaussians | Quantiles,
  y: Data,
  options: WarningOptions = {},
): RegressionScores | QuantileScores {
  checkOptions(WHERE, options, ['onWarning']);
  const warn = warner(WHERE, options);
  if (isQuantiles(prediction)) return quantileScores(readTrial(WHERE, prediction, y), warn);
  const residuals = readResiduals(WHERE, prediction, y);
  const {rows, errors, stds} = residuals;
  const {distances, logDeterminants, dimensions} = whiten(WHERE, residuals);
  warnOfOutliers(warn, standardize(WHERE, residuals), rows, OUTLIER_EFFECT);
  const mse = average(errors.map((error) => error ** 2));
  const deviance = average(distances) + average(logDeterminants) + dimensions * LOG_TWO_PI;
  return {
    mse,
    rmse: Math.sqrt(mse),
    nll: (deviance / 2) * (distances.length / rows),
    crps: average(errors.map((error, at) => gaussianCrps(error, stds[at]))),
    calibrationError: gapToDiagonal(reliabilityOf(distances, dimensions)),
    sharpness: Math.sqrt(average(stds.map((std) => std ** 2))),
  };
}
