import type {Data} from '../../core/data';
import {softmax} from '../../core/math/special';
import type {ParameterInfo} from '../../core/parameters';
import {Rng} from '../../core/random/rng';
import type {WarningOptions} from '../../core/warnings';
import {systematicResample} from '../../inference/smc/sampler';
import {readPoints} from '../data/input';
import {fromRows, rowOf, toRows, type Table64} from '../data/tables';
import {encode, type Saved} from '../encoding';
import {
  extractFeatures,
  inspect,
  type FeatureExtractor,
  type ObservationCheck,
} from '../features/extractor';
import {logCellMass} from '../flows/cells';
import type {Centering} from '../flows/centering';
import {FlowDensity, type DensityState} from '../flows/density';
import type {History} from '../network/train';
import type {Prior} from '../priors';
import {
  checkDrawsFit,
  DENSITY_KEYS,
  readCallOptions,
  SAMPLE_KEYS,
  SEARCH_KEYS,
  type Call,
  type SampleOptions,
} from '../sample-options';
import {Support} from '../support';
import {ConditionedFlow} from './conditioned-flow';
import {findMode, MODE_PARTICLES, type LogDensity} from './mode';
import type {DataReport, TrainedPosterior} from './posterior';

export interface NpeState extends ParameterInfo {
  observer: FeatureExtractor;
  density: DensityState;
  /** Turns the intervals of periodic parameters. */
  centering?: Centering;
  training: DataReport & History;
  /** Whether the prior was the user's own code. */
  ownPrior?: boolean;
  /** Whether the prior was found to be zero somewhere within its bounds. */
  constrained?: boolean;
}

/** Rejection is given up if fewer than one draw in so many lies in the prior's support. */
const MAX_REJECTION = 200;
/** The share of the flow that lies in the prior's support is estimated from so many draws. */
const ACCEPTANCE_DRAWS = 4096;

/** The posterior that `npe` returns: a flow over θ, with a normalised density. */
export class NpePosterior implements TrainedPosterior {
  readonly dimensions: number;
  readonly parameters: ParameterInfo;
  /** The losses are −ln q(θ | x) in nats, in the parameters' own units. */
  readonly training: DataReport & History;
  private readonly prior?: Prior;
  private readonly support: Support;
  private readonly density: FlowDensity;

  /** @param prior is needed only to keep draws within a support that is not a box. */
  constructor(
    private readonly state: NpeState,
    prior?: Prior,
  ) {
    this.prior = state.ownPrior ? prior : undefined;
    this.dimensions = state.density.scales.length;
    this.training = state.training;
    this.support = new Support('posterior', state, this.dimensions);
    this.parameters = this.support.parameters;
    this.density = new FlowDensity(state.density);
  }

  async sample(x: Data | number, options: SampleOptions = {}): Promise<number[][]> {
    const call = readCallOptions('posterior.sample', options, SAMPLE_KEYS);
    checkDrawsFit(call, this.dimensions);
    return this.draw(call, await this.condition(call, x), new Rng(call.seed, 'npe'));
  }

  async logProb(thetas: Data, x: Data | number, options: WarningOptions = {}): Promise<number[]> {
    const call = readCallOptions('posterior.logProb', options, DENSITY_KEYS);
    const theta = await readPoints(call.where, 'thetas', thetas, this.dimensions);
    const flow = await this.condition(call, x);
    const values = await this.logDensity(flow)(this.support.wrap(theta));
    const logShare = this.state.constrained ? Math.log(this.acceptedShare(flow)) : 0;
    return Array.from(values, (value) => value - logShare);
  }

  async mode(x: Data | number, options: Omit<SampleOptions, 'count'> = {}): Promise<number[]> {
    const call = readCallOptions('posterior.mode', options, SEARCH_KEYS);
    const [flow, rng] = [await this.condition(call, x), new Rng(call.seed, 'mode')];
    const draws = await this.draw({...call, count: MODE_PARTICLES}, flow, rng);
    return findMode(call, this.logDensity(flow), draws, this.support, rng);
  }

  async checkObservation(x: Data | number): Promise<ObservationCheck> {
    return (await inspect('posterior.checkObservation', this.state.observer, x)).checks[0];
  }

  toJSON(): Saved {
    return encode('npe', this.state);
  }

  /** @internal */
  async condition(call: Call, x: Data | number): Promise<ConditionedFlow> {
    if (call.iid) {
      throw new Error(
        `${call.where}: an npe posterior takes one observation. For independent observations use ` +
          'nle or syntheticLikelihood, or let the simulator return the whole set.',
      );
    }
    if (this.state.constrained && !this.prior) {
      call.reporter.warn(
        "the prior's support is not a box, and that prior is code, which was not saved. Draws may " +
          'fall outside its support unless you load the posterior with {prior}.',
      );
      await call.reporter.pause();
    }
    const features = await extractFeatures(call, this.state.observer, x);
    return new ConditionedFlow(this.density, this.support, features, this.state.centering);
  }

  /** Those of the flow's draws that the prior allows. */
  private accept(theta: Table64): number[][] {
    const logPrior = this.prior && this.support.logPrior(this.prior, theta);
    return toRows(theta).filter((_, row) => logPrior?.[row] !== -Infinity);
  }

  private acceptedShare(flow: ConditionedFlow): number {
    const chunks = [...flow.sample(ACCEPTANCE_DRAWS, new Rng(0, 'acceptance'))];
    return (
      Math.max(1, chunks.flatMap((free) => this.accept(flow.toTheta(free))).length) /
      ACCEPTANCE_DRAWS
    );
  }

  private async draw(call: Call, flow: ConditionedFlow, rng: Rng): Promise<number[][]> {
    const {count, reporter} = call;
    const samples: number[][] = [];
    for (let tried = 0; samples.length < count;) {
      const wanted = tried === 0 ? count : ACCEPTANCE_DRAWS;
      for (const free of flow.sample(wanted, rng)) {
        samples.push(...this.accept(flow.toTheta(free)).slice(0, count - samples.length));
        tried += free.shape[0];
        await reporter.report({stage: 'sampling', done: samples.length, total: count});
        if (samples.length === count) break;
        if (tried > MAX_REJECTION * (samples.length + 20))
          return this.reweighPrior(call, flow, rng);
      }
    }
    return samples;
  }

  /** The way out when rejection would never end: draws from the prior, resampled by q / prior. */
  private async reweighPrior({count, reporter}: Call, flow: ConditionedFlow, rng: Rng) {
    reporter.warn(
      "nearly all of the learned posterior lies outside the prior's support, so these draws are " +
        'rough. The observation is probably unlike any that the prior can produce.',
    );
    const prior = this.prior!;
    const draws = Array.from({length: ACCEPTANCE_DRAWS}, () => Array.from(prior.sample(rng)));
    const values = await this.logDensity(flow)(fromRows(draws));
    const weights = softmax(draws.map((draw, i) => values[i] - prior.logProb(draw)));
    const chosen = systematicResample(draws, weights, count, rng);
    await reporter.report({stage: 'sampling', done: count, total: count});
    return Array.from(rng.permutation(count), (i) => [...chosen[i]]);
  }

  /** It is not divided by the share of the flow that lies in the prior's support. */
  private logDensity(flow: ConditionedFlow): LogDensity {
    const {support, prior} = this;
    const atPoints = (theta: Table64) => {
      const free = flow.toFree(theta);
      const jacobians = support.logJacobians(free);
      return flow.logProb(free).map((value, row) => value - jacobians[row]);
    };
    return async (theta) => {
      const logPrior = prior && support.logPrior(prior, theta);
      return logCellMass(theta, this.parameters.integer, atPoints).map((value, row) =>
        support.contains(rowOf(theta, row)) && logPrior?.[row] !== -Infinity ? value : -Infinity,
      );
    };
  }
}
