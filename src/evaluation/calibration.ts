import type {Data} from '../core/data';
import {checkChoice, checkLevel, checkOptions, checkPositive} from '../core/options';
import type {Rows} from '../core/math/linalg';
import {chiSquareQuantile} from '../core/math/special';
import {average} from '../core/math/statistics';
import {completePrediction, type Moments, type Prediction} from '../prediction/prediction';
import {betaScale} from './beta-map';
import {conformalQuantile} from './conformal';
import {checkPrediction, type Gaussians, readResiduals, whiten} from './residuals';
import {checkStored, METHODS, VERSION} from '../core/stored-calibration';

const PARTS = ['aleatoricCovariance', 'epistemicCovariance'] as const;

type Unsplit = Pick<Prediction, 'mean' | 'std' | 'covariance'>;

function isSplit(prediction: Moments | Gaussians): prediction is Moments {
  return PARTS.some((part) => part in Object(prediction));
}

export interface CalibrationOptions {
  /** Default `'temperature'`. */
  method?: (typeof METHODS)[number];
  /** The coverage, in (0, 1), that `'conformal'` guarantees. The others aim at every level. */
  level?: number;
}

/** A fitted correction Σ → scale · Σ. Plain JSON, to be stored beside its model. */
export interface Calibration {
  version: number;
  method: (typeof METHODS)[number];
  /** The factor on variances. Standard deviations grow by its square root. */
  scale: number;
  /** The one level at which a conformal calibration holds. */
  level?: number;
}

function checkScale(where: string, scale: number): number {
  if (scale > 0 && scale < Infinity) return scale;
  throw new Error(
    `${where}: the fitted scale is ${scale}, since the errors are ` +
      `${scale === 0 ? 'zero on most rows' : 'out of all proportion to the covariance'}. ` +
      'Calibrate on rows that the model was not trained on.',
  );
}

/**
 * Fits the s in Σ → sΣ on rows that the model was not trained on. With d² the squared Mahalanobis
 * distances of n rows of D outputs:
 *
 * - `'temperature'` minimises the NLL: s = mean(d²) / D.
 * - `'beta'` fits the beta map to the reliability curve and brings it closest to the diagonal
 *   (Eq. 19 of Hortúa et al. 2019). Outliers barely move it.
 * - `'conformal'` puts the d² of rank ⌈(n + 1) · level⌉ on that level's ellipsoid, which then
 *   covers new rows with probability at least `level`, whatever the errors' distribution.
 *
 * @param y `[N, D]` targets, or `[N]` for one output.
 */
export function fitCalibration(
  prediction: Gaussians,
  y: Data,
  options: CalibrationOptions = {},
): Calibration {
  const where = 'fitCalibration';
  checkOptions(where, options, ['method', 'level']);
  if (options.level !== undefined) {
    checkLevel(where, 'level', options.level);
    if (options.method === undefined) {
      throw new Error(`${where}: to calibrate at level ${options.level}, add method: 'conformal'.`);
    }
  }
  const method = checkChoice(where, 'method', options.method ?? 'temperature', METHODS);
  const residuals = readResiduals(where, prediction, y);
  const {dimensions} = residuals;
  const {distances} = whiten(where, residuals);
  if (method === 'conformal') {
    const level = checkLevel(where, "level, which 'conformal' needs,", options.level);
    const scale = conformalQuantile(where, distances, level) / chiSquareQuantile(level, dimensions);
    return {version: VERSION, method, scale: checkScale(where, scale), level};
  }
  const scale =
    method === 'beta' ? betaScale(distances, dimensions) : average(distances) / dimensions;
  return {version: VERSION, method, scale: checkScale(where, scale)};
}

/**
 * A copy of the prediction with both parts of its covariance multiplied by `calibration.scale`.
 * Gaussians that are not split into parts come back as `{mean, std, covariance}`.
 */
export function applyCalibration(prediction: Moments, calibration: Calibration): Prediction;
export function applyCalibration(prediction: Gaussians, calibration: Calibration): Unsplit;
export function applyCalibration(
  prediction: Moments | Gaussians,
  calibration: Calibration,
): Unsplit {
  const where = 'applyCalibration';
  const split = isSplit(prediction);
  checkPrediction(where, prediction, split ? PARTS : ['covariance']);
  checkStored(where, calibration, 'fitCalibration', METHODS);
  const scale = checkPositive(where, 'calibration.scale', calibration.scale);
  const scaled = (matrices: readonly Rows[]) =>
    matrices.map((matrix) => matrix.map((row) => Array.from(row, (value) => value * scale)));
  const mean = prediction.mean.map((row) => [...row]);
  if (split) {
    const [aleatoricCovariance, epistemicCovariance] = PARTS.map((part) =>
      scaled(prediction[part]),
    );
    return completePrediction({mean, aleatoricCovariance, epistemicCovariance});
  }
  const covariance = scaled(prediction.covariance);
  const std = covariance.map((matrix) => matrix.map((row, i) => Math.sqrt(row[i])));
  return {mean, std, covariance};
}
