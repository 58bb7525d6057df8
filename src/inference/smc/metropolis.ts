import {average, sorted} from '../../core/math/statistics';
import type {Rng} from '../../core/random/rng';
import {GaussianMixture} from './gaussian-mixture';

/** The state of one chain, at a point of ℝᴰ. */
export interface Particle {
  point: number[];
  logPrior: number;
  logLikelihood: number;
}

/** The density to be sampled. It evaluates a whole batch of points at once. */
export type SmcTarget = (points: number[][]) => Promise<Particle[]>;

/** Whether chain i may move to a point. */
type Region = (particle: Particle, i: number) => boolean;

interface Proposal {
  point: number[];
  /** ln q(old | new) − ln q(new | old). */
  logRatio: number;
  /** Roughly the correlation between the old point and the new one. */
  correlation: number;
}

/** The share of chains that get extra steps, and how many they get. */
const STUCK_SHARE = 0.1;
const EXTRA_STEPS = 15;

/** An independence proposal ignores where the chain is, and so jumps between modes. */
function independence(from: number[], mixture: GaussianMixture, rng: Rng): Proposal {
  const point = mixture.sample(rng);
  return {point, logRatio: mixture.logProb(from) - mixture.logProb(point), correlation: 0};
}

/** Differential evolution (ter Braak 2006): a step along the gap between two other chains. */
function differentialEvolution(from: number[], others: number[][], rng: Rng): Proposal {
  const [a, b] = [others[rng.integer(others.length)], others[rng.integer(others.length)]];
  // Sizes range over two decades, since a mode may be much narrower than the whole population.
  const size = (2.5 / Math.sqrt(from.length)) * 0.01 ** (rng.uniform() ** 2);
  const point = from.map((value, j) => value + size * (a[j] - b[j]));
  return {point, logRatio: 0, correlation: Math.max(0, 1 - size * size)};
}

/**
 * Moves every chain, in place, by Metropolis–Hastings on prior · likelihood^β, until the mean
 * correlation with where the chains started is below `maxCorrelation`, or `maxSweeps` have passed.
 * It returns that correlation.
 *
 * Each half of the population shapes the proposals of the other, so that no chain's proposal
 * depends on that chain.
 */
export async function rejuvenate(
  particles: Particle[],
  target: SmcTarget,
  {beta, maxCorrelation, maxSweeps}: {beta: number; maxCorrelation: number; maxSweeps: number},
  rng: Rng,
): Promise<number> {
  const middle = particles.length >> 1;
  const halves = [particles.slice(middle), particles.slice(0, middle)].map((other) => {
    const others = other.map(({point}) => point);
    return {others, mixture: GaussianMixture.fit(others, rng)};
  });
  const otherHalf = (i: number) => halves[i < middle ? 0 : 1];
  const logTarget = (particle: Particle) => particle.logPrior + beta * particle.logLikelihood;
  const correlation = new Float64Array(particles.length).fill(1);

  async function sweep(chains: number[], jumping: boolean, allows?: Region): Promise<void> {
    const proposals = chains.map((i) => {
      const [{others, mixture}, {point}] = [otherHalf(i), particles[i]];
      return mixture && jumping
        ? independence(point, mixture, rng)
        : differentialEvolution(point, others, rng);
    });
    const candidates = await target(proposals.map(({point}) => point));
    chains.forEach((i, k) => {
      const gain = logTarget(candidates[k]) - logTarget(particles[i]) + proposals[k].logRatio;
      if (Math.log(rng.uniform()) < gain && (allows?.(candidates[k], i) ?? true)) {
        particles[i] = candidates[k];
        correlation[i] *= proposals[k].correlation;
      }
    });
  }

  const all = [...particles.keys()];
  for (let done = 0; done < maxSweeps && average(correlation) > maxCorrelation; done++) {
    await sweep(all, done % 3 !== 1);
  }

  // The few chains in a narrow mode that the mixture misses have hardly moved, and would die out as
  // β rises. They get extra steps, confined to such places so that the target stays invariant.
  const excess = (particle: Particle, i: number) =>
    logTarget(particle) - (otherHalf(i).mixture?.logProb(particle.point) ?? 0);
  const excesses = particles.map(excess);
  const threshold = sorted(excesses)[Math.floor((1 - STUCK_SHARE) * all.length)];
  const stuck = all.filter((i) => excesses[i] > threshold);
  for (let done = 0; done < EXTRA_STEPS && stuck.length > 0; done++) {
    await sweep(stuck, false, (particle, i) => excess(particle, i) > threshold);
  }
  return average(correlation);
}
