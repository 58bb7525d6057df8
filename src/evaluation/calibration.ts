import type {Data} from '../core/data';
import {chiSquareQuantile} from '../core/math/special';
import {average} from '../core/math/statistics';
import {checkChoice, checkLevel, checkOptions} from '../core/options';
import {METHODS, VERSION} from '../core/stored-calibration';
import {warner, type WarningOptions} from '../core/warnings';
import type {QuantileCalibration} from '../prediction/quantiles/margins';
import {
  centralIntervals,
  intervalAt,
  isQuantiles,
  type Quantiles,
} from '../prediction/quantiles/read';
import {betaScale} from './beta-map';
import {conformalQuantile} from './conformal';
import {fitByGroup, type GroupCalibration, type GroupOption} from './groups';
import {marginFitter, readTrial} from './quantiles';
import {
  readResiduals,
  standardize,
  warnOfOutliers,
  whiten,
  type ElementGaussians,
  type Gaussians,
} from './residuals';

export interface CalibrationOptions extends WarningOptions {
  /** Default `'temperature'`. Quantiles take only `'conformal'`. */
  method?: (typeof METHODS)[number];
  /**
   * The coverage, in (0, 1), that `'conformal'` guarantees. The others aim at every level. For
   * quantiles it may be left out, and each central interval that they form is then calibrated.
   */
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

type Options = CalibrationOptions & Partial<GroupOption>;

const WHERE = 'fitCalibration';

function checkScale(where: string, scale: number): number {
  if (scale > 0 && scale < Infinity) return scale;
  throw new Error(
    `${where}: the fitted scale is ${scale}, since the errors are ` +
      `${scale === 0 ? 'zero on most rows' : 'out of all proportion to the covariance'}. ` +
      'Calibrate on rows that the model was not trained on.',
  );
}

function fitScale(prediction: Gaussians | ElementGaussians, y: Data, options: Options) {
  if (options.level !== undefined && options.method === undefined) {
    throw new Error(`${WHERE}: to calibrate at level ${options.level}, add method: 'conformal'.`);
  }
  const method = checkChoice(WHERE, 'method', options.method ?? 'temperature', METHODS);
  const warn = warner(WHERE, options);
  const residuals = readResiduals(WHERE, prediction, y);
  const {distances, dimensions} = whiten(WHERE, residuals);
  if (method === 'temperature') {
    const effect =
      "It widens every error bar, which method: 'beta' or 'conformal' would not let it do.";
    warnOfOutliers(warn, standardize(WHERE, residuals), residuals.rows, effect);
  }
  return fitByGroup(WHERE, options, residuals.rows, (where, select): Calibration => {
    const own = select(distances);
    if (method === 'conformal') {
      const level = checkLevel(WHERE, "level, which 'conformal' needs,", options.level);
      const scale = conformalQuantile(where, own, level) / chiSquareQuantile(level, dimensions);
      return {version: VERSION, method, scale: checkScale(where, scale), level};
    }
    const scale = method === 'beta' ? betaScale(own, dimensions) : average(own) / dimensions;
    return {version: VERSION, method, scale: checkScale(where, scale)};
  });
}

function fitMargins(prediction: Quantiles, y: Data, options: Options) {
  const {method = 'conformal', level} = options;
  checkChoice(WHERE, 'method, for quantiles,', method, ['conformal']);
  const trial = readTrial(WHERE, prediction, y);
  const {levels, shape} = trial;
  const intervals = level ? [intervalAt(WHERE, levels, level)] : centralIntervals(WHERE, levels);
  return fitByGroup(WHERE, options, shape[0], marginFitter(trial, intervals));
}

/** One calibration of the quantiles for each group of rows. */
export function fitCalibration(
  prediction: Quantiles,
  y: Data,
  options: CalibrationOptions & GroupOption,
): GroupCalibration<QuantileCalibration>;
/**
 * Conformalized quantile regression. Both ends of a central interval move by the least margin that
 * covers ⌈(n + 1) · level⌉ of the n rows. Each target in a row has its own margin.
 */
export function fitCalibration(
  prediction: Quantiles,
  y: Data,
  options?: CalibrationOptions,
): QuantileCalibration;
/** One scale for each group of rows. */
export function fitCalibration(
  prediction: Gaussians | ElementGaussians,
  y: Data,
  options: CalibrationOptions & GroupOption,
): GroupCalibration<Calibration>;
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
  prediction: Gaussians | ElementGaussians,
  y: Data,
  options?: CalibrationOptions,
): Calibration;
export function fitCalibration(
  prediction: Gaussians | ElementGaussians | Quantiles,
  y: Data,
  options: Options = {},
): object {
  checkOptions(WHERE, options, ['method', 'level', 'groups', 'onWarning']);
  if (options.level !== undefined) checkLevel(WHERE, 'level', options.level);
  return isQuantiles(prediction)
    ? fitMargins(prediction, y, options)
    : fitScale(prediction, y, options);
}
