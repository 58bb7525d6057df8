import {EigenvalueDecomposition, Matrix} from 'ml-matrix';
import {sampleMoments} from '../../core/math/statistics';
import {denseFactor, type Factor} from '../factor';
import type {Point} from '../batching';

// Both estimates are the geometric mean of the draws' covariance and the inverse of their
// gradients' covariance, which minimises the Fisher divergence from a unit Gaussian. Unlike the
// draws' covariance alone it is exact for a Gaussian target before the chain has mixed.

/** Added to the rescaled covariances: directions that no draw explored keep their diagonal scale. */
const RIDGE = 1e-5;

function spread(vectors: Float64Array[], i: number): number {
  let [sum, squares] = [0, 0];
  for (const vector of vectors) {
    const offset = vector[i] - vectors[0][i];
    sum += offset;
    squares += offset * offset;
  }
  return Math.sqrt(Math.max(squares - (sum * sum) / vectors.length, 0) / (vectors.length - 1));
}

/** The square roots of a diagonal inverse mass matrix. */
export function estimateScales(window: Point[], previous: Float64Array): Float64Array {
  const positions = window.map((point) => point.position);
  const gradients = window.map((point) => point.gradient);
  return previous.map((old, i) => {
    const [width, slope] = [spread(positions, i), spread(gradients, i)];
    const scale = slope > 0 ? Math.sqrt(width / slope) : Math.max(width, old);
    return scale > 0 && scale < Infinity ? scale : old;
  });
}

/** A symmetric positive definite matrix, raised to a power. */
function power(matrix: Matrix, exponent: number): Matrix {
  const eigen = new EigenvalueDecomposition(matrix, {assumeSymmetric: true});
  const vectors = eigen.eigenvectorMatrix;
  const powers = eigen.realEigenvalues.map((value) => Math.max(value, RIDGE ** 2) ** exponent);
  return vectors.clone().mulRowVector(powers).mmul(vectors.transpose());
}

function ridgedCovariance(rows: number[][]): Matrix {
  return Matrix.eye(rows[0].length).mul(RIDGE).add(sampleMoments(rows).covariance);
}

/** The square root of a dense inverse mass matrix, or undefined if the window gives none. */
export function estimateDenseFactor(window: Point[], scales: Float64Array): Factor | undefined {
  const draws = ridgedCovariance(
    window.map((p) => Array.from(p.position, (x, i) => x / scales[i])),
  );
  const slopes = ridgedCovariance(
    window.map((p) => Array.from(p.gradient, (g, i) => g * scales[i])),
  );
  if (!Number.isFinite(draws.norm() * slopes.norm())) return undefined;
  // Σ = FFᵀ solves Σ · slopes · Σ = draws.
  const root = power(slopes, 0.5);
  const factor = power(slopes, -0.5).mmul(power(root.mmul(draws).mmul(root), 0.25));
  return denseFactor(factor.mulColumnVector(Array.from(scales)).to2DArray());
}
