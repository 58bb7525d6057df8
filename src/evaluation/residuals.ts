import {type Data, formatShape, type NestedNumbers, readTable, type Table} from '../core/data';
import {
  cholesky,
  isSymmetric,
  logDeterminant,
  type Rows,
  squaredDistance,
} from '../core/math/linalg';
import {measureScale} from '../core/math/scale';
import {refuse} from '../core/options';
import type {Warn} from '../core/warnings';

/** What scores read of a prediction, so that Gaussians from any source can be scored. */
export interface Gaussians {
  /** [N][D] */
  mean: Rows;
  /** [N][D][D] */
  covariance: readonly Rows[];
}

/** A Gaussian for each target alone, in the targets' shape, as from `predictElements`. */
export interface ElementGaussians {
  mean: NestedNumbers;
  std: NestedNumbers;
}

/** The errors y − μ of all targets, row after row, beside what was predicted for them. */
interface Residuals {
  rows: number;
  errors: number[];
  stds: number[];
  /** Without it, each target is judged alone. */
  covariance?: readonly Rows[];
}

type Field = 'covariance' | 'aleatoricCovariance' | 'epistemicCovariance';

const WANTED = 'what predict resolves to (is an await missing?)';

export function isElementwise(prediction: unknown): prediction is ElementGaussians {
  const fields = Object(prediction);
  return 'std' in fields && !('covariance' in fields || 'aleatoricCovariance' in fields);
}

/** One field of a prediction, which must have the shape `wanted`. */
export function readField(where: string, field: string, data: unknown, wanted: number[]): Table {
  const [name, shown] = [`prediction.${field}`, formatShape(wanted)];
  if (!Array.isArray(data)) refuse(where, name, `an array of shape ${shown}`, data);
  const table = readTable(where, name, data);
  if (formatShape(table.shape) !== shown) refuse(where, `the shape of ${name}`, shown, table.shape);
  return table;
}

export function readMean(where: string, prediction: {mean: NestedNumbers}): Table {
  if (!Array.isArray(prediction?.mean)) refuse(where, 'the prediction', WANTED, prediction);
  return readTable(where, 'prediction.mean', prediction.mean);
}

/** Refuses a prediction unless it has a finite [N][D] mean and these [N][D][D] covariances. */
export function checkPrediction(
  where: string,
  prediction: Pick<Gaussians, 'mean'> & Partial<Record<Field, readonly Rows[]>>,
  fields: readonly Field[],
): void {
  const {shape} = readMean(where, prediction);
  if (shape.length !== 2) refuse(where, 'the shape of prediction.mean', '[rows, outputs]', shape);
  for (const field of fields) {
    readField(where, field, prediction[field], [...shape, shape[1]]);
    prediction[field]?.forEach((matrix, row) => {
      const name = `prediction.${field} of row ${row}`;
      if (matrix.some((values, i) => values[i] < 0)) {
        throw new Error(`${where}: ${name} has a negative variance.`);
      }
      if (!isSymmetric(matrix)) refuse(where, name, 'symmetric: LLᵀ, not a factor L', matrix);
    });
  }
}

/** All the targets, row after row. A last axis of length 1 may be left out of `y`. */
export function readTargets(where: string, y: Data, wanted: number[]): number[] {
  const {values, shape} = readTable(where, 'y', y);
  const full = shape.length < wanted.length ? [...shape, 1] : shape;
  if (formatShape(full) === formatShape(wanted)) return Array.from(values);
  return refuse(where, 'the shape of y', `${formatShape(wanted)}, as predicted`, full);
}

export function readResiduals(
  where: string,
  prediction: Gaussians | ElementGaussians,
  y: Data,
): Residuals {
  const {values: mean, shape} = readMean(where, prediction);
  let spread: Pick<Residuals, 'stds' | 'covariance'>;
  if (isElementwise(prediction)) {
    spread = {stds: Array.from(readField(where, 'std', prediction.std, shape).values)};
  } else {
    checkPrediction(where, prediction, ['covariance']);
    const {covariance} = prediction;
    spread = {covariance, stds: covariance.flatMap((m) => m.map((row, i) => Math.sqrt(row[i])))};
  }
  const errors = readTargets(where, y, shape).map((target, at) => target - mean[at]);
  return {rows: shape[0], errors, ...spread};
}

function refuseSingular(where: string, row: number): never {
  throw new Error(
    `${where}: the covariance of row ${row} is singular or not positive definite. Predict with ` +
      'a head or a noiseStd above 0, and drop any target that the others determine.',
  );
}

/** Each target's error in standard deviations. */
export function standardize(where: string, {rows, errors, stds}: Residuals): number[] {
  return errors.map((error, at) =>
    stds[at] > 0
      ? error / stds[at]
      : refuseSingular(where, Math.floor(at / (errors.length / rows))),
  );
}

/**
 * The squared Mahalanobis distance (y − μ)ᵀΣ⁻¹(y − μ) and ln |Σ| of each row, or with no covariances
 * of each target. `dimensions` is the number of targets in one distance.
 */
export function whiten(where: string, residuals: Residuals) {
  const {errors, stds, covariance} = residuals;
  if (!covariance) {
    const distances = standardize(where, residuals).map((z) => z * z);
    return {distances, logDeterminants: stds.map((std) => 2 * Math.log(std)), dimensions: 1};
  }
  const dimensions = covariance[0].length;
  const factors = covariance.map((matrix, row) => cholesky(matrix) ?? refuseSingular(where, row));
  const errorsOf = (row: number) => errors.slice(row * dimensions, (row + 1) * dimensions);
  return {
    distances: factors.map((factor, row) => squaredDistance(factor, errorsOf(row))),
    logDeterminants: factors.map(logDeterminant),
    dimensions,
  };
}

/** @param scaled is each target's error, divided by the size of its error bar. */
export function warnOfOutliers(warn: Warn, scaled: number[], rows: number, effect: string): void {
  const {outliers, low, high} = measureScale(scaled);
  if (!outliers) return;
  const {row: at, value, count} = outliers;
  const width = scaled.length / rows;
  const ratio = Number((Math.abs(value) / Math.max(-low, high)).toPrecision(2));
  warn(
    `row ${Math.floor(at / width)}, column ${at % width} of y lies ${ratio} times as far outside ` +
      `its error bar as any ordinary target${count > 1 ? `, and ${count - 1} more lie far out` : ''}. ` +
      `${effect} Check whether it is a mistake or a code for a missing value.`,
  );
}

/** Values that run row after row, as one list for each of `width` columns. */
export function columnsOf<T>(values: readonly T[], width: number): T[][] {
  const columns = Array.from({length: width}, (): T[] => []);
  values.forEach((value, at) => columns[at % width].push(value));
  return columns;
}
