import {sumOf} from '../../core/math/statistics';
import {checkCount, checkOptions} from '../../core/options';
import {warnOfRounding} from '../rounding';
import {PROBLEM_OPTIONS, readProblem} from '../problem';
import {readTarget, type Target} from '../target';
import {CHAIN_OPTIONS, runChains, type SamplerOptions} from './chains';
import type {Sampler} from './hamiltonian';
import {hmcSampler} from './hmc';
import {nutsSampler} from './nuts';
import {summarize, type Chains} from './report';

export interface NutsOptions extends SamplerOptions {
  /** A trajectory has fewer than 2^maxDepth leapfrog steps. Default: 10. */
  maxDepth?: number;
}

export interface HmcOptions extends SamplerOptions {
  /** Leapfrog steps per transition. Default: 16. */
  steps?: number;
}

async function sample(where: string, target: Target, sampler: Sampler, options: SamplerOptions) {
  const problem = await readProblem(where, readTarget(where, target), options);
  const {results, evaluations} = await runChains(problem, sampler, options);
  const samples = results.flatMap((run) => run.samples);
  const logDensity = results.flatMap((run) => run.logDensity);
  warnOfRounding(problem, samples, logDensity);
  const chains = await summarize(problem, results, evaluations);
  const hits = sumOf(results, ({report}) => report.maxDepthHits);
  if (hits > 0) {
    problem.warn(
      `${hits} trajectories were cut short by maxDepth, which slows mixing. ` +
        "Try massMatrix: 'dense', or raise maxDepth.",
    );
  }
  await problem.reporter.pause();
  return chains;
}

/**
 * Samples a log density with the No-U-Turn sampler: Hamiltonian Monte Carlo whose trajectories
 * double until they turn back (Hoffman and Gelman 2014; multinomial form, Betancourt 2017).
 *
 * Warm-up tunes each chain's step size and mass matrix, so parameters stay in their own units.
 * What looks wrong is sent to `onWarning`, and listed in `warnings`.
 *
 * @example
 * const logDensity = (theta) => tf.mul(-0.5, tf.sum(tf.square(theta)));
 * const {samples, rHat, warnings} = await nuts(logDensity, {initial: [0, 0], seed: 1});
 */
export async function nuts(target: Target, options: NutsOptions): Promise<Chains> {
  checkOptions('nuts', options, [...PROBLEM_OPTIONS, ...CHAIN_OPTIONS, 'maxDepth']);
  const maxDepth = checkCount('nuts', 'maxDepth', options.maxDepth ?? 10);
  return sample('nuts', target, nutsSampler(maxDepth), options);
}

/**
 * Samples a log density with Hamiltonian Monte Carlo (Neal 2011): `steps` leapfrog steps, then a
 * Metropolis test. It is tuned and reported like `nuts`, and has a fixed cost per draw.
 */
export async function hmc(target: Target, options: HmcOptions): Promise<Chains> {
  checkOptions('hmc', options, [...PROBLEM_OPTIONS, ...CHAIN_OPTIONS, 'steps']);
  const steps = checkCount('hmc', 'steps', options.steps ?? 16);
  return sample('hmc', target, hmcSampler(steps), options);
}
