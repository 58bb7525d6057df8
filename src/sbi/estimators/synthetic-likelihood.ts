import type * as tfl from '@tensorflow/tfjs-layers';
import {checkOptions} from '../../core/options';
import {CONTROLS, Reporter, type Controls} from '../../core/progress';
import {logDeterminant} from '../../core/math/linalg';
import {resolveSeed} from '../../core/random/seed';
import {mostRegressors, fitRegression} from '../flows/regression';
import {fitScales, standardize} from '../data/scaler';
import type {SimulationData} from '../data/input';
import type {Table32} from '../data/tables';
import type {Prior} from '../priors';
import {warner, type WarningOptions} from '../../core/warnings';
import {countMonomials, GaussianLikelihood, monomials} from '../posteriors/gaussian-likelihood';
import {checkGaussianity, type Gaussianity} from './gaussianity';
import {readLikelihoodData} from './likelihood-data';
import {LikelihoodPosterior} from '../posteriors/likelihood-posterior';
import type {DataReport} from '../posteriors/posterior';

export interface SyntheticLikelihoodOptions extends Controls, WarningOptions {
  /** A trained network from x, in users' units, to a summary. It is copied and left unchanged. */
  summary?: tfl.LayersModel;
  /** Accepted so that options can be shared with `nle`. The fit itself is deterministic. */
  seed?: number;
}

export interface GaussianReport extends DataReport {
  /** Of the polynomial that gives the mean. */
  degree: number;
  gaussianity: Gaussianity;
}

const DEGREES = [1, 2, 3, 4, 5];

/** The fit of one degree, with its Bayesian information criterion. */
function fitDegree(values: Table32, theta: Table32, degree: number) {
  const [rows, width] = values.shape;
  const terms = monomials(theta, degree);
  const regression = fitRegression(values, terms);
  const misfit =
    logDeterminant(regression.factor) + width * Math.log(1 - terms.shape[1] / (rows - 1));
  return {degree, regression, criterion: rows * misfit + width * terms.shape[1] * Math.log(rows)};
}

/**
 * The cheap variant of `nle`, for summaries that are close to Gaussian (after Wood 2010): the
 * likelihood is N(x; μ(θ), Σ), with a polynomial μ of degree 1 to 5 and a constant Σ, both fitted by
 * least squares. `training.gaussianity` says whether the simulations bear the assumption out, and a
 * warning is given if they do not.
 */
export async function syntheticLikelihood(
  prior: Prior,
  data: SimulationData,
  options: SyntheticLikelihoodOptions = {},
): Promise<LikelihoodPosterior<GaussianReport>> {
  const where = 'syntheticLikelihood';
  checkOptions(where, options, ['summary', 'seed', ...CONTROLS]);
  resolveSeed(where, options.seed);
  const [warn, reporter] = [warner(where, options), new Reporter(where, options)];
  const read = await readLikelihoodData(where, prior, data, options.summary, {warn, reporter});
  const {theta, values} = read;
  const [scales, contextScales] = [fitScales(values, true), fitScales(theta)];
  const [standard, given] = [standardize(scales, values), standardize(contextScales, theta)];
  const most = mostRegressors(theta.shape[0]);
  const degrees = DEGREES.filter((degree) => countMonomials(theta.shape[1], degree) <= most);
  if (degrees.length === 0) {
    throw new Error(
      `${where}: ${theta.shape[0]} simulations can fit at most ${Math.floor(most)} parameters, but ` +
        `there are ${theta.shape[1]}. Simulate ten or more for each, or use nle.`,
    );
  }

  const fits = [];
  for (const degree of degrees) {
    fits.push(fitDegree(standard, given, degree));
    await reporter.report({stage: 'fitting', done: fits.length, total: degrees.length});
  }
  const [{degree, regression}] = fits.sort((a, b) => a.criterion - b.criterion);
  const likelihood = new GaussianLikelihood({scales, contextScales, regression, degree});
  const terms = monomials(given, Math.min(2, degrees.length));
  const gaussianity = checkGaussianity(likelihood.residuals(values, theta), terms);
  if (!gaussianity.passed) {
    const problems = gaussianity.problems.slice(0, 3).join('; ');
    warn(`x is not Gaussian with one covariance for all theta: ${problems}. Use nle instead.`);
  }
  const training = {...read.report, degree, gaussianity};
  return new LikelihoodPosterior({method: where, ...read.state, training}, likelihood, prior);
}
