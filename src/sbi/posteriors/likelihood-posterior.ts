import type {Data} from '../../core/data';
import {checkOptions, integerCheck, show} from '../../core/options';
import {CONTROLS} from '../../core/progress';
import {Rng} from '../../core/random/rng';
import {encode, type Saved} from '../encoding';
import {readPoints} from '../data/input';
import {fromRows, rowOf, toRows, withoutColumns, type Table64} from '../data/tables';
import {checkPrior, MarginalsPrior, type Prior} from '../priors';
import {readSampleOptions, readWarningOptions, type SampleOptions} from '../sample-options';
import type {SmcTarget} from '../../inference/smc/metropolis';
import {smc} from '../../inference/smc/sampler';
import {Support} from '../support';
import type {WarningOptions} from '../../core/warnings';
import {firstBeyond, type ObservationCheck, type Range} from '../features/domain';
import {extractFeatures, type FeatureExtractor} from '../features/extractor';
import type {DataReport, Posterior} from './posterior';

export interface Likelihood {
  readonly state: object;
  /** ln p(features | θ), for one row of features and each row of `theta`. */
  logProb(features: Table64, theta: Table64): Float64Array;
}

export interface LikelihoodState<Report> {
  method: 'nle' | 'syntheticLikelihood';
  observer: FeatureExtractor;
  /** The range of θ in the simulations. */
  simulated: Range;
  training: Report;
}

export interface ChainOptions extends SampleOptions {
  /** The chains that run as one batch, at least 50. Default: `count`, held within 500 to 2000. */
  chains?: number;
}

const checkChains = integerCheck(50, 100_000);

/** The posterior that `nle` and `syntheticLikelihood` return: a prior times a learned likelihood. */
export class LikelihoodPosterior<Report extends DataReport = DataReport> implements Posterior {
  readonly dimensions: number;
  readonly training: Report;
  private readonly support: Support;

  constructor(
    private readonly state: LikelihoodState<Report>,
    private readonly likelihood: Likelihood,
    readonly prior: Prior,
  ) {
    this.dimensions = state.simulated.low.length;
    this.training = state.training;
    const given = checkPrior('posterior', prior);
    if (given !== this.dimensions) {
      throw new Error(
        `posterior: the prior has ${given} parameters, but the likelihood has ${this.dimensions}.`,
      );
    }
    this.support = new Support('posterior', prior.bounds, given);
  }

  /** The posterior under another prior, without training again. This one is left as it is. */
  withPrior(prior: Prior): LikelihoodPosterior<Report> {
    return new LikelihoodPosterior(this.state, this.likelihood, prior);
  }

  /** Tempers a batch of chains from the prior to the posterior, then draws from them in rounds. */
  async sample(x: Data | number, options: ChainOptions = {}): Promise<number[][]> {
    const where = 'posterior.sample';
    const {count, seed, warn, reporter} = readSampleOptions(where, options, ['chains']);
    const chains = checkChains(
      where,
      'chains',
      options.chains ?? Math.max(500, Math.min(count, 2000)),
    );
    const {features} = await extractFeatures(where, this.state.observer, x, warn);
    const rng = new Rng(seed, 'chains');
    const report = (done = 0) => reporter.report({stage: 'sampling', done, total: count});
    const target = this.target(features, report);
    const start = await this.start(where, chains, target, rng);
    const {draws, converged} = await smc(target, start, count, rng);
    const samples = toRows(this.support.constrain(fromRows(draws)));
    await report(count);
    if (!converged) warn('the chains mixed poorly, so the draws may be wrong. Try more `chains`.');
    const {simulated} = this.state;
    const strays = samples.filter(
      (row) => firstBeyond(simulated, Float64Array.from(row), 0.02) >= 0,
    );
    if (strays.length > 0.05 * count) {
      warn(
        `${strays.length} of ${count} draws, such as ${show(strays[0])}, lie outside the simulated ` +
          'parameters, where the likelihood is an extrapolation. Simulate from a wider prior.',
      );
    }
    return samples;
  }

  /** ln likelihood + ln prior. Subtract `logEvidence(x)` to normalise it. */
  async logProb(thetas: Data, x: Data | number, options: WarningOptions = {}): Promise<number[]> {
    const where = 'posterior.logProb';
    const warn = readWarningOptions(where, options);
    const theta = readPoints(where, 'thetas', thetas, this.dimensions);
    const {features} = await extractFeatures(where, this.state.observer, x, warn);
    const logLikelihood = this.logLikelihood(features, theta);
    return toRows(theta).map((row, i) => this.logPrior(row) + logLikelihood[i]);
  }

  /** ln ∫ likelihood · prior, by tempering 2000 chains. Its error is about 0.1. */
  async logEvidence(x: Data | number, options: Omit<SampleOptions, 'count'> = {}): Promise<number> {
    const where = 'posterior.logEvidence';
    checkOptions(where, options, ['seed', ...CONTROLS]);
    const {seed, warn, reporter} = readSampleOptions(where, options);
    const {features} = await extractFeatures(where, this.state.observer, x, warn);
    const rng = new Rng(seed, 'evidence');
    const report = (done = 0) => reporter.report({stage: 'tempering', done, total: 1});
    const target = this.target(features, report);
    const start = await this.start(where, 2000, target, rng);
    const {logEvidence, converged} = await smc(target, start, 0, rng);
    if (!converged) warn('tempering did not reach the posterior, so the evidence is too low.');
    await report(1);
    return logEvidence;
  }

  async checkObservation(x: Data | number): Promise<ObservationCheck> {
    return (await extractFeatures('posterior.checkObservation', this.state.observer, x)).check;
  }

  /** A prior of the user's own is code, so it is left out, and must be given again on loading. */
  toJSON(): Saved {
    const prior = this.prior instanceof MarginalsPrior ? this.prior.marginals : null;
    const {method, ...state} = this.state;
    return encode(method, {...state, prior, likelihood: this.likelihood.state});
  }

  private logLikelihood(features: Table64, theta: Table64): Float64Array {
    const used = withoutColumns(features, this.training.ignoredFeatures);
    return this.likelihood
      .logProb(used, theta)
      .map((value) => (value < Infinity ? value : -Infinity));
  }

  private logPrior(theta: number[]): number {
    const value = this.support.box.contains(theta) ? this.prior.logProb(theta) : -Infinity;
    return value < Infinity ? value : -Infinity;
  }

  /** Chains move in ℝᴰ, and the bijection keeps θ inside the prior's bounds. */
  private target(features: Table64, afterBatch: () => Promise<void>): SmcTarget {
    return async (points) => {
      const free = fromRows(points);
      const theta = this.support.constrain(free);
      const jacobians = this.support.logJacobians(free);
      const logLikelihood = this.logLikelihood(features, theta);
      await afterBatch();
      return points.map((point, i) => ({
        point,
        logPrior: this.logPrior(Array.from(rowOf(theta, i))) + jacobians[i],
        logLikelihood: logLikelihood[i],
      }));
    };
  }

  private async start(where: string, chains: number, target: SmcTarget, rng: Rng) {
    const draws = Array.from({length: chains}, () => Array.from(this.prior.sample(rng)));
    const theta = readPoints(where, "the prior's draws", draws, this.dimensions);
    const particles = await target(toRows(this.support.unconstrain(theta)));
    const stray = draws.find((draw) => this.logPrior(draw) === -Infinity);
    if (stray) {
      throw new Error(
        `${where}: the prior drew ${show(stray)}, where its own logProb is not finite or which ` +
          'lies outside its bounds. Make its sample, logProb and bounds agree.',
      );
    }
    if (particles.every((particle) => particle.logLikelihood === -Infinity)) {
      throw new Error(`${where}: the likelihood of x is zero at all ${chains} starting points.`);
    }
    return particles;
  }
}
