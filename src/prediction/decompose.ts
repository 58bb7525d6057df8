import {formatShape, readTable, type Data} from '../core/data';
import {refuse} from '../core/options';
import {isSymmetric} from '../core/math/linalg';
import {completePrediction, type Prediction} from './prediction';
import {RunningMoments, withCovariance} from './reduce/moments';

function checkCovariance(where: string, name: string, matrix: number[][]): void {
  for (const [i, row] of matrix.entries()) {
    if (row[i] < 0) refuse(where, `${name}[${i}][${i}]`, 'a variance, so ≥ 0', row[i]);
  }
  if (!isSymmetric(matrix))
    refuse(where, name, 'symmetric, and so LLᵀ rather than a factor L', matrix);
}

/**
 * The mean and covariance of an equal mixture of T Gaussians (Hortúa et al. 2019, Eq. 8):
 * Σ = (1/T) Σₜ Σₜ + (1/T) Σₜ (μₜ − μ̄)(μₜ − μ̄)ᵀ, the aleatoric part and the epistemic part.
 *
 * @param means [T][N][D]
 * @param covariances [T][N][D][D]
 */
export function decompose(means: Data, covariances: Data): Prediction {
  const where = 'decompose';
  const mu = readTable(where, 'means', means);
  const sigma = readTable(where, 'covariances', covariances);
  if (mu.shape.length !== 3)
    refuse(where, 'the shape of means', '[draws, rows, dimensions]', mu.shape);
  const [draws, rows, size] = mu.shape;
  const wanted = formatShape([...mu.shape, size]);
  if (formatShape(sigma.shape) !== wanted)
    refuse(where, 'the shape of covariances', wanted, sigma.shape);

  const vector = (values: Float64Array, k: number) =>
    Array.from(values.subarray(k * size, (k + 1) * size));
  const moments = new RunningMoments([rows, size], true);
  for (let at = 0; at < draws * rows; at++) {
    const mean = vector(mu.values, at);
    const covariance = mean.map((_, i) => vector(sigma.values, at * size + i));
    checkCovariance(where, `covariances[${Math.floor(at / rows)}][${at % rows}]`, covariance);
    moments.add(at % rows, withCovariance(mean, covariance));
  }
  const row = moments.finish();
  if (row >= 0) throw new Error(`${where}: the variance of row ${row} is too large for float64.`);
  return completePrediction(moments.toMatrices());
}
