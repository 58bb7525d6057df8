import type {Rows} from '../core/math/linalg';
import {nest} from '../core/nested';
import {checkOptions} from '../core/options';
import type {ElementPrediction} from '../prediction/predict-elements';
import {completePrediction, type Moments, type Prediction} from '../prediction/prediction';
import {quantileCorrection, type QuantileCalibration} from '../prediction/quantiles/margins';
import {
  isQuantiles,
  readQuantiles,
  toQuantilePrediction,
  type QuantilePrediction,
  type Quantiles,
} from '../prediction/quantiles/read';
import {readScale} from '../prediction/reduce/stretch';
import type {Calibration} from './calibration';
import {readByGroup, type GroupCalibration, type GroupOption} from './groups';
import {
  checkPrediction,
  isElementwise,
  readField,
  readMean,
  type ElementGaussians,
  type Gaussians,
} from './residuals';

type Unsplit = Pick<Prediction, 'mean' | 'std' | 'covariance'>;
type Scales = Calibration | GroupCalibration<Calibration>;
type Margins = QuantileCalibration | GroupCalibration<QuantileCalibration>;

const WHERE = 'applyCalibration';
const PARTS = ['aleatoricCovariance', 'epistemicCovariance'] as const;

function isSplit(prediction: Moments | Gaussians): prediction is Moments {
  return PARTS.some((part) => part in Object(prediction));
}

function scaleCovariances(prediction: Moments | Gaussians, scales: number[]): Unsplit {
  const split = isSplit(prediction);
  checkPrediction(WHERE, prediction, split ? PARTS : ['covariance']);
  const scaled = (matrices: readonly Rows[]) =>
    matrices.map((matrix, n) => matrix.map((row) => Array.from(row, (value) => value * scales[n])));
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

function scaleElements(prediction: ElementGaussians, scales: number[]): object {
  const {values: mean, shape} = readMean(WHERE, prediction);
  const width = mean.length / shape[0];
  const stds = Object.entries(prediction)
    .filter(([field]) => ['std', 'aleatoricStd', 'epistemicStd'].includes(field))
    .map(([field, data]) => {
      const {values} = readField(WHERE, field, data, shape);
      const scaled = values.map((std, at) => std * Math.sqrt(scales[Math.floor(at / width)]));
      return [field, nest(scaled, shape)];
    });
  return {mean: nest(mean, shape), ...Object.fromEntries(stds)};
}

function moveQuantiles(prediction: Quantiles, calibration: Margins, options: Partial<GroupOption>) {
  const {values, shape, levels} = readQuantiles(WHERE, prediction);
  const size = values.length / shape[0];
  const read = (one: QuantileCalibration) => quantileCorrection(WHERE, one, levels);
  readByGroup(WHERE, calibration, options, shape[0], read).forEach((correct, row) =>
    correct(values.subarray(row * size, (row + 1) * size), size / levels.length),
  );
  return toQuantilePrediction(nest(values, shape), levels);
}

/** A copy of the quantiles, with the ends of the calibrated intervals moved. */
export function applyCalibration<Targets = number[][]>(
  prediction:
    QuantilePrediction<Targets> | {quantiles: readonly Targets[]; levels: readonly number[]},
  calibration: Margins,
  options?: GroupOption,
): QuantilePrediction<Targets>;
/**
 * A copy of the prediction with both parts of its covariance multiplied by `calibration.scale`.
 * Gaussians that are not split into parts come back as `{mean, std, covariance}`.
 *
 * @param options `groups` is needed if the calibration was fitted with them.
 */
export function applyCalibration(
  prediction: Moments,
  calibration: Scales,
  options?: GroupOption,
): Prediction;
export function applyCalibration<Targets>(
  prediction: ElementPrediction<Targets>,
  calibration: Scales,
  options?: GroupOption,
): ElementPrediction<Targets>;
export function applyCalibration<Targets>(
  prediction: {mean: Targets; std: Targets; covariance?: undefined},
  calibration: Scales,
  options?: GroupOption,
): {mean: Targets; std: Targets};
export function applyCalibration(
  prediction: Gaussians,
  calibration: Scales,
  options?: GroupOption,
): Unsplit;
export function applyCalibration(
  prediction: unknown,
  calibration: Scales | Margins,
  options: Partial<GroupOption> = {},
): unknown {
  checkOptions(WHERE, options, ['groups']);
  if (isQuantiles(prediction)) return moveQuantiles(prediction, calibration as Margins, options);
  const gaussians = prediction as Moments | Gaussians | ElementGaussians;
  const [rows] = readMean(WHERE, gaussians).shape;
  const scales = readByGroup(WHERE, calibration as Scales, options, rows, (one) =>
    readScale(WHERE, one),
  );
  return isElementwise(gaussians)
    ? scaleElements(gaussians, scales)
    : scaleCovariances(gaussians, scales);
}
