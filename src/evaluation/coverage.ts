import type {Data} from '../core/data';
import {checkCount, checkOptions, readLevels, refuse} from '../core/options';
import {chiSquareQuantile, fQuantile} from '../core/math/special';
import {marginal, readResiduals, whiten, type Gaussians} from './residuals';

export interface CoverageOptions {
  /**
   * The number of draws T whose spread is the whole covariance, as with a small ensemble and
   * `noiseStd: 0`. It replaces χ² by Hotelling's T². Default: the covariance is taken as known.
   */
  samples?: number;
}

/** A reliability curve: the share of rows `observed` inside the region of each `expected` level. */
export interface Reliability {
  expected: number[];
  observed: number[];
}

/** Conformal calibration puts a row exactly on the boundary, and rounding must not push it out. */
const BOUNDARY = 1 + 1e-9;

/**
 * The squared radius of the ellipsoid that holds `level` of new observations. With a mean and a
 * covariance (divided by T) from T draws, the distance follows D(T + 1)/(T − D) · F(D, T − D).
 */
function squaredRadius(level: number, dimensions: number, samples?: number): number {
  if (samples === undefined) return chiSquareQuantile(level, dimensions);
  const freedom = samples - dimensions;
  return ((dimensions * (samples + 1)) / freedom) * fQuantile(level, dimensions, freedom);
}

function readSamples(where: string, options: CoverageOptions, dimensions: number) {
  checkOptions(where, options, ['samples']);
  const {samples} = options;
  if (samples !== undefined && checkCount(where, 'samples', samples) <= dimensions) {
    refuse(where, 'samples', `more than the number of outputs, ${dimensions}`, samples);
  }
  return samples;
}

function sharesInside(distances: number[], levels: number[], dimensions: number, samples?: number) {
  return levels.map((level) => {
    const limit = squaredRadius(level, dimensions, samples) * BOUNDARY;
    return distances.filter((distance) => distance <= limit).length / distances.length;
  });
}

/**
 * For each level, the share of rows whose target is inside that level's ellipsoid:
 * (y − μ)ᵀΣ⁻¹(y − μ) ≤ χ²_D(level). Eq. 20 of Hortúa et al. 2019.
 *
 * @param y `[N, D]` targets, or `[N]` for one output.
 * @param levels probabilities in (0, 1).
 */
export function coverage(
  prediction: Gaussians,
  y: Data,
  levels: readonly number[],
  options: CoverageOptions = {},
): number[] {
  const where = 'coverage';
  const residuals = readResiduals(where, prediction, y);
  const {dimensions} = residuals;
  const samples = readSamples(where, options, dimensions);
  const {distances} = whiten(where, residuals);
  return sharesInside(distances, readLevels(where, levels), dimensions, samples);
}

/** `coverage` for each output alone, by the interval μ ± zσ. Returns `[D][levels]`. */
export function marginalCoverage(
  prediction: Gaussians,
  y: Data,
  levels: readonly number[],
  options: CoverageOptions = {},
): number[][] {
  const where = 'marginalCoverage';
  const residuals = readResiduals(where, prediction, y);
  const samples = readSamples(where, options, 1);
  const checked = readLevels(where, levels);
  return Array.from({length: residuals.dimensions}, (_, output) =>
    sharesInside(whiten(where, marginal(residuals, output)).distances, checked, 1, samples),
  );
}

/** The reliability curve of squared Mahalanobis distances. */
export function reliabilityOf(distances: number[], dimensions: number): Reliability {
  const expected = Array.from({length: 99}, (_, i) => (i + 1) / 100);
  return {expected, observed: sharesInside(distances, expected, dimensions)};
}

/**
 * `coverage` at the levels 0.01, 0.02, … 0.99. A curve below the diagonal means that the error
 * bars are too narrow.
 */
export function reliability(prediction: Gaussians, y: Data): Reliability {
  const residuals = readResiduals('reliability', prediction, y);
  return reliabilityOf(whiten('reliability', residuals).distances, residuals.dimensions);
}
