import {bisect} from '../../core/math/bisect';
import {logSumExp, softmax} from '../../core/math/special';
import type {Rng} from '../../core/random/rng';
import {rejuvenate, type Particle, type SmcTarget} from './metropolis';

/** After so many stages the last one takes all that is left, so that no observation can hang it. */
const MAX_STAGES = 50;
/** Each stage keeps this share of the population's effective size. */
const ESS_SHARE = 0.5;

/** The effective sample size of weights exp(logWeights). */
function effectiveSize(logWeights: number[]): number {
  return 1 / softmax(logWeights).reduce((total, weight) => total + weight * weight, 0);
}

/** Systematic resampling. Copies stay side by side, and so mostly in one half of the population. */
export function systematicResample<T>(items: T[], weights: number[], count: number, rng: Rng): T[] {
  const offset = rng.uniform();
  let [source, reached] = [0, weights[0]];
  return Array.from({length: count}, (_, i) => {
    const target = (i + offset) / count;
    while (reached < target && source < items.length - 1) reached += weights[++source];
    return items[source];
  });
}

/** The particles follow prior · likelihood^β. */
interface SmcState {
  particles: Particle[];
  beta: number;
  /** ln ∫ prior · likelihood^β. */
  logEvidence: number;
  stages: number;
}

/** Raises β as far as the effective sample size allows, resamples, and moves the particles. */
async function smcStep(state: SmcState, target: SmcTarget, rng: Rng): Promise<SmcState> {
  const logWeights = (rise: number) => state.particles.map((p) => rise * p.logLikelihood);
  const alive = state.particles.filter((p) => p.logLikelihood > -Infinity).length;
  const shortfall = (rise: number) => ESS_SHARE * alive - effectiveSize(logWeights(rise));
  const left = 1 - state.beta;
  const isLast = state.stages === MAX_STAGES || shortfall(left) <= 0;
  const rise = isLast ? left : bisect(shortfall, 0, left);
  const beta = isLast ? 1 : state.beta + rise;
  const weights = softmax(logWeights(rise));
  const particles = systematicResample(state.particles, weights, weights.length, rng);
  await rejuvenate(particles, target, {beta, maxCorrelation: 0.25, maxSweeps: 30}, rng);
  const logEvidence = state.logEvidence + logSumExp(logWeights(rise)) - Math.log(particles.length);
  return {particles, beta, logEvidence, stages: state.stages + 1};
}

/**
 * Sequential Monte Carlo with adaptive tempering (Del Moral, Doucet and Jasra 2006). It carries draws
 * from the prior to the posterior through prior · likelihood^β, so that every mode is found and gets
 * its own weight. It needs no gradient.
 *
 * @param count the number of draws. The particles move between one round of draws and the next.
 * @returns `converged` is false if the stages ran out or the particles hardly moved.
 */
export async function smc(target: SmcTarget, fromPrior: Particle[], count: number, rng: Rng) {
  let state: SmcState = {particles: fromPrior, beta: 0, logEvidence: 0, stages: 0};
  while (state.beta < 1) state = await smcStep(state, target, rng);
  const {particles, logEvidence} = state;
  const draws: number[][] = [];
  let converged = state.stages <= MAX_STAGES;
  while (draws.length < count) {
    const settings = {beta: 1, maxCorrelation: 0.03, maxSweeps: 90};
    if ((await rejuvenate(particles, target, settings, rng)) >= 0.3) converged = false;
    const order = rng.permutation(particles.length).subarray(0, count - draws.length);
    for (const i of order) draws.push(particles[i].point);
  }
  return {draws, particles, logEvidence, converged};
}
