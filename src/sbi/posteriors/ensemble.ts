import type {Data} from '../../core/data';
import {refuse} from '../../core/options';
import {entropy, logSumExp, softmax} from '../../core/math/special';
import {average, sampleMoments} from '../../core/math/statistics';
import {Rng} from '../../core/random/rng';
import {encode, type Saved} from '../encoding';
import {readSampleOptions, readWarningOptions, type SampleOptions} from '../sample-options';
import type {Warn, WarningOptions} from '../../core/warnings';
import type {ObservationCheck} from '../features/domain';
import {LikelihoodPosterior} from './likelihood-posterior';
import type {Posterior} from './posterior';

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

/** Members that were trained on the same data would otherwise all give the same warning. */
function once(warn: Warn): {onWarning: Warn} {
  const seen = new Set<string>();
  return {
    onWarning(message) {
      if (!seen.has(message)) warn(message.replace(/^posterior\.\w+: /, ''));
      seen.add(message);
    },
  };
}

/** The equal mixture of several posteriors. */
export class PosteriorEnsemble implements Posterior {
  readonly dimensions: number;

  constructor(readonly members: readonly Posterior[]) {
    this.dimensions = members[0].dimensions;
  }

  async sample(x: Observation, options: SampleOptions = {}): Promise<number[][]> {
    const {count, seed, warn, reporter} = readSampleOptions('ensemble.sample', options);
    const rng = new Rng(seed, 'ensemble');
    const owners = Array.from({length: count}, () => rng.integer(this.members.length));
    const shared = {signal: options.signal, ...once(warn)};
    const samples = new Array<number[]>(count);
    for (const [m, member] of this.members.entries()) {
      const rows = [...owners.keys()].filter((row) => owners[row] === m);
      if (rows.length > 0) {
        const draws = await member.sample(x, {count: rows.length, seed: rng.seed(), ...shared});
        rows.forEach((row, i) => (samples[row] = draws[i]));
      }
      await reporter.report({stage: 'sampling', done: m + 1, total: this.members.length});
    }
    return samples;
  }

  /** It is normalised: a likelihood's posterior is divided by an estimate of its evidence. */
  async logProb(thetas: Data, x: Observation, options: WarningOptions = {}): Promise<number[]> {
    const warn = readWarningOptions('ensemble.logProb', options);
    const byMember = await this.logProbs(thetas, x, once(warn));
    return byMember[0].map((_, row) => mixAt(byMember, row));
  }

  /** @param options `count` is the number of draws from each member. */
  async disagreement(x: Observation, options: SampleOptions = {}): Promise<Disagreement> {
    const where = 'ensemble.disagreement';
    const {count, seed, warn, reporter} = readSampleOptions(where, options);
    if (count < 2) refuse(where, 'count', 'at least 2', count);
    const rng = new Rng(seed, 'disagreement');
    const shared = {signal: options.signal, ...once(warn)};
    const draws: number[][][] = [];
    for (const member of this.members) {
      draws.push(await member.sample(x, {count, seed: rng.seed(), ...shared}));
      await reporter.report({stage: 'sampling', done: draws.length, total: this.members.length});
    }
    // The entropy of "which member drew this θ" is bounded, so it is less noisy than a log ratio.
    const byMember = await this.logProbs(draws.flat(), x, shared);
    const doubts = byMember[0].map((_, row) => entropy(softmax(byMember.map((own) => own[row]))));
    const moments = draws.map(sampleMoments);
    const between = sampleMoments(moments.map(({mean}) => mean)).covariance;
    const within = (j: number) => average(moments.map(({covariance}) => covariance[j][j]));
    return {
      divergence: Math.max(0, Math.log(this.members.length) - average(doubts)),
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

  /** `[members][rows]`, each normalised. */
  private async logProbs(thetas: Data, x: Observation, shared: SampleOptions & {onWarning: Warn}) {
    const byMember: number[][] = [];
    for (const member of this.members) {
      const values = await member.logProb(thetas, x, {onWarning: shared.onWarning});
      const unnormalized = member instanceof LikelihoodPosterior;
      const evidence = unnormalized ? await member.logEvidence(x, {seed: 0, ...shared}) : 0;
      byMember.push(values.map((value) => value - evidence));
    }
    return byMember;
  }
}

function mixAt(byMember: number[][], row: number): number {
  return logSumExp(byMember.map((own) => own[row])) - Math.log(byMember.length);
}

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
