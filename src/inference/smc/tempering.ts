import {bisect} from '../../core/math/bisect';
import {logSumExp, softmax} from '../../core/math/special';
import type {Rng} from '../../core/random/rng';
import {mix, type Evaluate, type Particle} from './moves';

/** After so many stages the last one takes all that is left, so that no observation can hang it. */
const MAX_STAGES = 50;
/** Each stage keeps this share of the population's effective size. */
const SURVIVAL = 0.5;

/** The effective sample size of weights exp(logWeights). */
function effectiveSize(logWeights: number[]): number {
  return 1 / softmax(logWeights).reduce((total, weight) => total + weight * weight, 0);
}

/** Systematic resampling. Copies stay side by side, and so mostly in one half of the population. */
function resample(particles: Particle[], weights: number[], rng: Rng): Particle[] {
  const offset = rng.uniform();
  let [source, reached] = [0, weights[0]];
  return particles.map((_, i) => {
    const target = (i + offset) / particles.length;
    while (reached < target && source < particles.length - 1) reached += weights[++source];
    return particles[source];
  });
}

interface Tempered {
  particles: Particle[];
  /** ln ∫ prior · likelihood. */
  logEvidence: number;
  /** False if the stages ran out, and the last step was too long. */
  complete: boolean;
}

/**
 * Sequential Monte Carlo (Del Moral, Doucet and Jasra 2006): carries draws from the prior to the
 * posterior through prior · likelihood^β, so that every mode is found and gets its own weight.
 */
export async function temper(start: Particle[], evaluate: Evaluate, rng: Rng): Promise<Tempered> {
  let particles = start;
  let [beta, logEvidence, stage] = [0, 0, 0];
  for (; beta < 1; stage++) {
    const logWeights = (rise: number) => particles.map((p) => rise * p.logLikelihood);
    const alive = particles.filter((p) => p.logLikelihood > -Infinity).length;
    const loss = (rise: number) => SURVIVAL * alive - effectiveSize(logWeights(rise));
    const last = stage === MAX_STAGES || loss(1 - beta) <= 0;
    const rise = last ? 1 - beta : bisect(loss, 0, 1 - beta);
    beta = last ? 1 : beta + rise;
    logEvidence += logSumExp(logWeights(rise)) - Math.log(particles.length);
    particles = resample(particles, softmax(logWeights(rise)), rng);
    await mix(particles, evaluate, {beta, forgetTo: 0.25, maxSweeps: 30}, rng);
  }
  return {particles, logEvidence, complete: stage <= MAX_STAGES};
}
