import type * as tfl from '@tensorflow/tfjs-layers';
import {checkOptions} from '../../core/options';
import {describeParameter} from '../../core/parameters';
import {CONTROLS, Reporter, type Controls} from '../../core/progress';
import {logDeterminant, squaredDistance} from '../../core/math/linalg';
import {resolveSeed} from '../../core/random/seed';
import type {Periods} from '../flows/centering';
import {fitRegression, mostRegressors, type Regression} from '../flows/regression';
import {fitScales, standardize} from '../data/scaler';
import type {SimulationData} from '../data/input';
import type {Table32} from '../data/tables';
import type {Prior} from '../priors';
import type {Warn, WarningOptions} from '../../core/warnings';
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

/** Noise in the fitted slopes passes for information, and may be at most this share of a precision. */
const MAX_SPURIOUS = 0.15;

/** Warns if a parameter moves x so little that the noise in its slopes narrows its posterior. */
function checkSignal(
  {slopes, factor}: Regression,
  simulations: number,
  {names, periods}: {names?: readonly string[]; periods: Periods},
  warn: Warn,
) {
  const features = slopes.length;
  const spurious = features / (simulations - features);
  const precisions = periods.map(
    (_, j) =>
      1 +
      squaredDistance(
        factor,
        slopes.map((row) => row[j]),
      ),
  );
  const weak = precisions.findIndex(
    (precision, j) => !periods[j] && spurious > MAX_SPURIOUS * precision,
  );
  if (weak < 0) return;
  warn(
    `${simulations} simulations are too few to measure how ${features} features depend on ` +
      `${describeParameter(names, weak)}, so its posterior may be too narrow. Simulate more, or ` +
      'give a `summary`.',
  );
}

/**
 * The cheap variant of `nle`, for summaries that are close to Gaussian (after Wood 2010): the
 * likelihood is N(x; μ(θ), Σ), with a polynomial μ of degree 1 to 5 and a constant Σ, both fitted by
 * least squares, and widened for the noise in that fit. `training.gaussianity` says whether the
 * simulations bear the assumption out, and a warning is given if they do not.
 */
export async function syntheticLikelihood(
  prior: Prior,
  data: SimulationData,
  options: SyntheticLikelihoodOptions = {},
): Promise<LikelihoodPosterior<GaussianReport>> {
  const where = 'syntheticLikelihood';
  checkOptions(where, options, ['summary', 'seed', ...CONTROLS]);
  resolveSeed(where, options.seed);
  const reporter = new Reporter(where, options);
  const read = await readLikelihoodData(where, prior, data, options.summary, reporter);
  const {theta, values} = read;
  const [scales, contextScales] = [fitScales(values, true), fitScales(theta)];
  const [standard, given] = [standardize(scales, values), standardize(contextScales, theta)];
  const [simulations] = theta.shape;
  const most = mostRegressors(simulations);
  const degrees = DEGREES.filter((degree) => countMonomials(theta.shape[1], degree) <= most);
  if (degrees.length === 0) {
    throw new Error(
      `${where}: ${simulations} simulations can fit at most ${Math.floor(most)} parameters, but ` +
        `there are ${theta.shape[1]}. Simulate ten or more for each, or use nle.`,
    );
  }

  const fits = [];
  for (const degree of degrees) {
    fits.push(fitDegree(standard, given, degree));
    await reporter.report({stage: 'fitting', done: fits.length, total: degrees.length});
  }
  checkSignal(fits[0].regression, simulations, read.state.simulated, reporter.warn);
  const [{degree, regression}] = fits.sort((a, b) => a.criterion - b.criterion);
  const likelihood = new GaussianLikelihood({
    scales,
    contextScales,
    regression,
    degree,
    simulations,
  });
  const terms = monomials(given, Math.min(2, degrees.length));
  const gaussianity = checkGaussianity(likelihood.residuals(values, theta), terms);
  if (!gaussianity.passed) {
    const problems = gaussianity.problems.slice(0, 3).join('; ');
    reporter.warn(
      `x is not Gaussian with one covariance for all theta: ${problems}. Use nle instead.`,
    );
  }
  await reporter.pause();
  const training = {...read.report, degree, gaussianity};
  return new LikelihoodPosterior({method: where, ...read.state, training}, likelihood, prior);
}
