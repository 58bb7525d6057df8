import {type Data, formatShape, readRows, readTable} from '../core/data';
import {refuse} from '../core/options';
import {
  cholesky,
  isSymmetric,
  logDeterminant,
  type Rows,
  squaredDistance,
} from '../core/math/linalg';

/** What scores read of a prediction, so that Gaussians from any source can be scored. */
export interface Gaussians {
  /** [N][D] */
  mean: Rows;
  /** [N][D][D] */
  covariance: readonly Rows[];
}

/** The errors y − μ of N rows, beside the covariances predicted for them. */
interface Residuals {
  errors: Rows;
  covariance: readonly Rows[];
  dimensions: number;
}

type Field = 'covariance' | 'aleatoricCovariance' | 'epistemicCovariance';

const WANTED = 'what predict resolves to (is an await missing?)';

/** Refuses a prediction unless it has a finite [N][D] mean and these [N][D][D] covariances. */
export function checkPrediction(
  where: string,
  prediction: Pick<Gaussians, 'mean'> & Partial<Record<Field, readonly Rows[]>>,
  fields: readonly Field[],
): void {
  if (!Array.isArray(prediction?.mean)) refuse(where, 'the prediction', WANTED, prediction);
  const {shape} = readTable(where, 'prediction.mean', prediction.mean);
  if (shape.length !== 2) refuse(where, 'the shape of prediction.mean', '[rows, outputs]', shape);
  const wanted = formatShape([...shape, shape[1]]);
  for (const field of fields) {
    const [name, matrices] = [`prediction.${field}`, prediction[field]];
    if (!Array.isArray(matrices)) refuse(where, name, `an array of shape ${wanted}`, matrices);
    const found = readTable(where, name, matrices).shape;
    if (formatShape(found) !== wanted) refuse(where, `the shape of ${name}`, wanted, found);
    matrices.forEach((matrix: Rows, row) => {
      if (matrix.some((values, i) => values[i] < 0)) {
        throw new Error(`${where}: ${name} of row ${row} has a negative variance.`);
      }
      if (!isSymmetric(matrix)) {
        refuse(where, `${name} of row ${row}`, 'symmetric: LLᵀ, not a factor L', matrix);
      }
    });
  }
}

/** Targets as `[rows][dimensions]`. */
export function readTargets(where: string, y: Data, rows: number, dimensions: number): number[][] {
  const targets = readRows(where, 'y', y);
  const shape = [targets.length, targets[0].length];
  if (shape[0] !== rows || shape[1] !== dimensions) {
    refuse(where, 'the shape of y', `${formatShape([rows, dimensions])}, as predicted`, shape);
  }
  return targets;
}

export function readResiduals(where: string, prediction: Gaussians, y: Data): Residuals {
  checkPrediction(where, prediction, ['covariance']);
  const {mean, covariance} = prediction;
  const dimensions = mean[0].length;
  const targets = readTargets(where, y, mean.length, dimensions);
  const errors = targets.map((target, n) => target.map((value, i) => value - mean[n][i]));
  return {errors, covariance, dimensions};
}

/** For each row, the squared Mahalanobis distance (y − μ)ᵀΣ⁻¹(y − μ) and ln |Σ|. */
export function whiten(where: string, {errors, covariance}: Residuals) {
  const factors = covariance.map((matrix, row) => {
    const factor = cholesky(matrix);
    if (factor) return factor;
    throw new Error(
      `${where}: the covariance of row ${row} is singular or not positive definite. ` +
        'Predict with a gaussianHead or a noiseStd above 0, and drop any target that the ' +
        'others determine.',
    );
  });
  return {
    distances: factors.map((factor, n) => squaredDistance(factor, errors[n])),
    logDeterminants: factors.map(logDeterminant),
  };
}

/** The residuals of one output alone. */
export function marginal({errors, covariance}: Residuals, output: number): Residuals {
  return {
    errors: errors.map((row) => [row[output]]),
    covariance: covariance.map((matrix) => [[matrix[output][output]]]),
    dimensions: 1,
  };
}
