import {max, range as sequence} from 'd3-array';
import {EigenvalueDecomposition} from 'ml-matrix';
import type {Data} from '../../core/data';
import {checkFlag, checkOptions, refuse} from '../../core/options';
import {dot, isSymmetric} from '../../core/math/linalg';
import {Rng} from '../../core/random/rng';
import {checkLength, checkAllNonNegative, isList, readColumn, readColumns} from './data';
import {readText, toList} from './data';
import {gaussianMarginal, sampledMarginal, type Marginal} from '../density/marginal';
import {readColor} from '../svg/style';

interface PosteriorStyle {
  /** Its name in the legend, or at the head of its column. */
  label?: string;
  /** A CSS colour. */
  color?: string;
  /** Whether its contours are filled. Default: true, unless more than three are overlaid. */
  filled?: boolean;
}

export interface SampledPosterior extends PosteriorStyle {
  /** `[count][D]`, or `[chains][count][D]`, which are pooled. */
  samples: Data;
  /** `[count]`, ≥ 0, on any scale. */
  weights?: Data;
}

export interface GaussianPosterior extends PosteriorStyle {
  mean: Data;
  covariance: Data;
}

/** Samples `[count][D]`, samples with weights and a style, or a Gaussian. */
export type Posterior = Data | SampledPosterior | GaussianPosterior;

export interface Distribution {
  label: string;
  color: string;
  filled: boolean;
  marginals: Marginal[];
  weights: number[];
}

type Shape = Pick<Distribution, 'marginals' | 'weights'>;

const STYLE_KEYS = ['label', 'color', 'filled'];
const MAX_POSTERIORS = 20;
const GAUSSIAN_DRAWS = 40_000;
const FLOAT32_ROUNDING = 1e-4;

/** What the caller will do with the posteriors. */
interface Requirements {
  /** Whether Gaussians must come with samples. */
  samples?: boolean;
  mostParameters?: number;
}

function checkSize(where: string, size: number, {mostParameters = Infinity}: Requirements): void {
  if (size <= mostParameters) return;
  const wanted = `at most ${mostParameters} (pick some columns of the [count][D] samples)`;
  refuse(where, 'the number of parameters', wanted, size);
}

/** Whether nested lists go three deep. */
function isRank3(data: unknown): boolean {
  return isList(data) && isList(data[0]) && isList(data[0][0]);
}

function fromSamples(
  where: string,
  {samples, weights}: SampledPosterior,
  needs: Requirements,
): Shape {
  const list = toList(where, 'samples', samples);
  const columns = readColumns(where, 'samples', (isRank3(list) ? list.flat() : list) as Data);
  checkSize(where, columns.length, needs);
  let shares = columns[0].map(() => 1);
  if (weights !== undefined) {
    const given = readColumn(where, 'weights', weights, shares.length);
    const largest = max(checkAllNonNegative(where, 'weights', given)) as number;
    if (largest === 0) refuse(where, 'the sum of weights', 'positive', 0);
    shares = given.map((weight) => weight / largest);
  }
  return {marginals: columns.map((values) => sampledMarginal(values, shares)), weights: shares};
}

function fromGaussian(where: string, posterior: GaussianPosterior, needs: Requirements): Shape {
  const mean = readColumn(where, 'mean', posterior.mean);
  checkSize(where, mean.length, needs);
  const covariance = readColumns(where, 'covariance', posterior.covariance, mean.length);
  checkLength(where, 'covariance[0]', covariance, mean.length);
  const std = covariance.map((row, i) => Math.sqrt(row[i]));
  const correlation = covariance.map((row, i) => row.map((c, j) => c && c / std[i] / std[j]));
  const isValid = isSymmetric(covariance) && correlation.flat().every(Number.isFinite);
  // Eigenvalues, not Cholesky: a fixed or redundant parameter makes a singular matrix, which is fine.
  const eigen = isValid && new EigenvalueDecomposition(correlation, {assumeSymmetric: true});
  if (!eigen || eigen.realEigenvalues.some((value) => value < -FLOAT32_ROUNDING)) {
    refuse(where, 'covariance', 'symmetric and positive semi-definite', covariance);
  }
  const roots = eigen.realEigenvalues.map((value) => Math.sqrt(Math.max(value, 0)));
  const factor = eigen.eigenvectorMatrix.mulRowVector(roots).to2DArray();
  // A fixed stream: the same input always gives the same figure.
  const rng = new Rng(0, 'plot');
  const noise = sequence(needs.samples ? GAUSSIAN_DRAWS : 0).map(() =>
    mean.map(() => rng.normal()),
  );
  const marginals = mean.map((centre, i) => {
    const values = noise.map((z) => centre + std[i] * dot(factor[i], z));
    return gaussianMarginal(centre, {std: std[i], correlation: correlation[i]}, values);
  });
  return {marginals, weights: noise.map(() => 1)};
}

function isData(value: unknown): value is Data {
  return isList(value) || typeof (value as {arraySync?: unknown})?.arraySync === 'function';
}

/** Whether an array holds posteriors, not the rows of one. */
function isSeveral(input: unknown): input is Posterior[] {
  if (!Array.isArray(input)) return false;
  return isList(input[0]) ? isList(input[0][0]) : typeof input[0] === 'object';
}

/** Checks one posterior or several, which must have the same number of parameters. */
export function readPosteriors(
  where: string,
  input: Posterior | readonly Posterior[],
  needs: Requirements = {},
): Distribution[] {
  const list = isSeveral(input) ? input : [input as Posterior];
  if (list.length > MAX_POSTERIORS) {
    throw new Error(
      `${where}: at most ${MAX_POSTERIORS} posteriors can be compared, got ${list.length}. For ` +
        'row n of what samplePredictive returns, pass draws.map((draw) => draw[n]).',
    );
  }
  const read = list.map((item, k) => {
    const at = list.length > 1 ? `${where}, posterior ${k}` : where;
    const given = isData(item) ? {samples: item} : item;
    if (typeof given !== 'object' || !given || !('samples' in given || 'covariance' in given)) {
      refuse(at, 'a posterior', 'samples, {samples, weights} or {mean, covariance}', item);
    }
    const isSampled = 'samples' in given;
    if (!isSampled && isRank3(given.covariance)) {
      throw new Error(
        `${at}: a Gaussian posterior is one row of a prediction p. For row n, pass ` +
          '{mean: p.mean[n], covariance: p.covariance[n]}.',
      );
    }
    // The results of nuts, hmc and advi, known by their warnings, are taken as they are.
    const keys = isSampled ? ['samples', 'weights'] : ['mean', 'covariance'];
    if (!('warnings' in given)) checkOptions(at, given, [...keys, ...STYLE_KEYS]);
    const {label, color, filled = list.length <= 3} = given as PosteriorStyle;
    return {
      label: readText(at, 'label', label),
      color: readColor(at, color, k),
      filled: checkFlag(at, 'filled', filled),
      ...(isSampled ? fromSamples(at, given, needs) : fromGaussian(at, given, needs)),
    };
  });
  const sizes = read.map(({marginals}) => marginals.length);
  if (sizes.some((size) => size !== sizes[0])) {
    refuse(where, "the posteriors' numbers of parameters", 'equal', sizes);
  }
  return read;
}
