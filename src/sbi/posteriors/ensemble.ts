import type {Data} from '../../core/data';
import {entropy, logSumExp, softmax} from '../../core/math/special';
import {average, sampleMoments} from '../../core/math/statistics';
import {refuse, show} from '../../core/options';
import {cutOf, wrap, type ParameterInfo} from '../../core/parameters';
import {Rng} from '../../core/random/rng';
import type {WarningOptions} from '../../core/warnings';
import {readPoints} from '../data/input';
import {toRows, type Table64} from '../data/tables';
import {encode, type Saved} from '../encoding';
import type {ObservationCheck} from '../features/extractor';
import {
  checkDrawsFit,
  DENSITY_KEYS,
  readCallOptions,
  SAMPLE_KEYS,
  SEARCH_KEYS,
  withoutCaller,
  type IidOptions,
  type SampleOptions,
} from '../sample-options';
import {Support} from '../support';
import {LikelihoodPosterior} from './likelihood-posterior';
import {findMode, MODE_PARTICLES} from './mode';
import type {Posterior, TrainedPosterior} from './posterior';

/** How far the members of an ensemble differ at one observation. */
export interface Disagreement {
  /**
   * Their Jensen–Shannon divergence, in nats: 0 if they are the same, and ln(members) if they do not
   * overlap. Two unit Gaussians one standard deviation apart give 0.11.
   */
  divergence: number;
  /** For each parameter: the std of the members' means, over the std within a member. */
  meanSpread: number[];
}

type Observation = Data | number;

type Options = SampleOptions & IidOptions;

/** A call, with the options that it passes on to the members. */
function readCall(where: string, options: Options, keys: string[]) {
  const call = readCallOptions(where, options, keys);
  // Members that were trained on the same data would otherwise all give the same warning.
  const seen = new Set<string>();
  const onWarning = (message: string) => {
    const text = withoutCaller(message);
    if (!seen.has(text)) call.reporter.warn(text);
    seen.add(text);
  };
  return {...call, signal: options.signal, shared: {onWarning, ...(call.iid && {iid: true})}};
}

type EnsembleCall = ReturnType<typeof readCall>;

const parametersOf = (member: Posterior) => (member as Partial<TrainedPosterior>).parameters;

/** What the members say of the parameters. Bounds count only if all members share them. */
function sharedParameters(members: readonly Posterior[]): ParameterInfo {
  const infos = members.map(parametersOf);
  const [names, ...others] = infos.flatMap((info) => (info?.names ? [info.names] : []));
  const differing = others.find((own) => String(own) !== String(names));
  if (differing) refuse('ensemble', "each member's names", show(names), differing);
  const kinds = infos.map((info) => JSON.stringify({...info, names: undefined}));
  return {...(new Set(kinds).size === 1 && infos[0]), names};
}

/** The equal mixture of several posteriors. */
export class PosteriorEnsemble implements TrainedPosterior {
  readonly dimensions: number;
  readonly parameters: ParameterInfo;
  private readonly support: Support;

  constructor(readonly members: readonly Posterior[]) {
    this.dimensions = members[0].dimensions;
    this.support = new Support('ensemble', sharedParameters(members), this.dimensions);
    this.parameters = this.support.parameters;
  }

  async sample(x: Observation, options: Options = {}): Promise<number[][]> {
    const call = readCall('ensemble.sample', options, SAMPLE_KEYS);
    checkDrawsFit(call, this.dimensions);
    return this.draw(call, x, new Rng(call.seed, 'ensemble'));
  }

  /** It is normalised: a likelihood's posterior is divided by an estimate of its evidence. */
  async logProb(
    thetas: Data,
    x: Observation,
    options: WarningOptions & IidOptions = {},
  ): Promise<number[]> {
    const call = readCall('ensemble.logProb', options, DENSITY_KEYS);
    const theta = await readPoints(call.where, 'thetas', thetas, this.dimensions);
    const byMember = await this.logDensities(call, x);
    return (await byMember(toRows(theta))).map(mix);
  }

  async mode(x: Observation, options: Omit<Options, 'count'> = {}): Promise<number[]> {
    const call = readCall('ensemble.mode', options, SEARCH_KEYS);
    const rng = new Rng(call.seed, 'mode');
    const draws = await this.draw({...call, count: MODE_PARTICLES}, x, rng);
    const byMember = await this.logDensities(call, x);
    const logDensity = async (theta: Table64) => (await byMember(toRows(theta))).map(mix);
    return findMode(call, logDensity, draws, this.support, rng);
  }

  /** @param options `count` is the number of draws from each member. */
  async disagreement(x: Observation, options: Options = {}): Promise<Disagreement> {
    const call = readCall('ensemble.disagreement', options, SAMPLE_KEYS);
    const {where, count, reporter, signal, shared} = call;
    if (count < 2) refuse(where, 'count', 'at least 2', count);
    checkDrawsFit(call, this.dimensions * this.members.length);
    const rng = new Rng(call.seed, 'disagreement');
    const draws: number[][][] = [];
    for (const member of this.members) {
      draws.push(await member.sample(x, {count, seed: rng.seed(), signal, ...shared}));
      await reporter.report({stage: 'sampling', done: draws.length, total: this.members.length});
    }
    // The entropy of "which member drew this θ" is bounded, so it is less noisy than a log ratio.
    const byMember = await this.logDensities(call, x);
    const entropies = (await byMember(draws.flat())).map((values) => entropy(softmax(values)));
    const moments = this.unwrap(draws).map(sampleMoments);
    const between = sampleMoments(moments.map(({mean}) => mean)).covariance;
    const within = (j: number) => average(moments.map(({covariance}) => covariance[j][j]));
    return {
      divergence: Math.max(0, Math.log(this.members.length) - average(entropies)),
      meanSpread: between.map((row, j) => (row[j] > 0 ? Math.sqrt(row[j] / within(j)) : 0)),
    };
  }

  /** The verdict of the member to which x is strangest. */
  async checkObservation(x: Observation): Promise<ObservationCheck> {
    const checks: ObservationCheck[] = [];
    for (const member of this.members) checks.push(await member.checkObservation(x));
    return checks.sort((a, b) => +b.outside - +a.outside || b.distance - a.distance)[0];
  }

  toJSON(): Saved {
    return encode('ensemble', {members: this.members});
  }

  private async draw({count, reporter, signal, shared}: EnsembleCall, x: Observation, rng: Rng) {
    const owners = Array.from({length: count}, () => rng.integer(this.members.length));
    const samples = new Array<number[]>(count);
    for (const [m, member] of this.members.entries()) {
      const rows = [...owners.keys()].filter((row) => owners[row] === m);
      if (rows.length > 0) {
        const draws = await member.sample(x, {
          count: rows.length,
          seed: rng.seed(),
          signal,
          ...shared,
        });
        rows.forEach((row, i) => (samples[row] = draws[i]));
      }
      await reporter.report({stage: 'sampling', done: m + 1, total: this.members.length});
    }
    return samples;
  }

  /** Makes the function that gives `[rows][members]` normalised log densities. */
  private async logDensities({reporter, signal, shared}: EnsembleCall, x: Observation) {
    const evidences: number[] = [];
    for (const member of this.members) {
      const isNormalized = !(member instanceof LikelihoodPosterior);
      evidences.push(isNormalized ? 0 : await member.logEvidence(x, {seed: 0, signal, ...shared}));
    }
    return async (thetas: number[][]) => {
      const byMember: number[][] = [];
      for (const member of this.members) byMember.push(await member.logProb(thetas, x, shared));
      await reporter.pause();
      return thetas.map((_, row) => byMember.map((own, m) => own[row] - evidences[m]));
    };
  }

  /** Moves the draws of periodic parameters by whole periods, so that they lie together. */
  private unwrap(draws: number[][][]): number[][][] {
    const windows = this.support.ranges.map((range, j) => {
      if (!this.parameters.periodic?.[j]) return undefined;
      const cut = cutOf(
        draws.flat().map((draw) => draw[j]),
        range,
      );
      return [cut, cut + range[1] - range[0]] as const;
    });
    const move = (value: number, j: number) => (windows[j] ? wrap(value, windows[j]) : value);
    return draws.map((own) => own.map((draw) => draw.map(move)));
  }
}

const mix = (logDensities: number[]) => logSumExp(logDensities) - Math.log(logDensities.length);

/**
 * Joins posteriors that were trained with different seeds, data or methods. Their mixture is less
 * prone to overconfidence than any one of them, and `disagreement` measures the error that is due to
 * the estimator and not to the data.
 */
export function ensemble(members: readonly Posterior[]): PosteriorEnsemble {
  if (!Array.isArray(members) || members.length < 2) {
    refuse('ensemble', 'the members', 'an array of two or more posteriors', members);
  }
  members.forEach((member: Posterior, i) => {
    if (typeof member?.sample !== 'function' || typeof member.logProb !== 'function') {
      refuse('ensemble', `member ${i}`, 'a posterior, as `await npe(...)` returns', member);
    }
    if (member.dimensions !== members[0].dimensions) {
      refuse(
        'ensemble',
        `the dimensions of member ${i}`,
        `${members[0].dimensions}, as in member 0`,
        member.dimensions,
      );
    }
  });
  return new PosteriorEnsemble([...members]);
}
