import {sorted} from '../../core/math/statistics';
import type {Reporter} from '../../core/progress';
import type {Rng} from '../../core/random/rng';
import type {SmcTarget} from '../../inference/smc/metropolis';
import {smc} from '../../inference/smc/sampler';
import {fromRows, toRows} from '../data/tables';
import type {ConditionedFlow} from '../posteriors/conditioned-flow';
import type {Prior} from '../priors';

/** The share of the estimated posterior that is cut off. */
const EPSILON = 1e-3;
const THRESHOLD_DRAWS = 5000;
const PARTICLES = 1000;

/**
 * Draws from the prior, restricted to where the flow q lies: where q / prior exceeds the threshold
 * that cuts off a share ε of q. That region may be far too small a part of the prior for rejection
 * to find, so SMC carries draws from q to it instead.
 */
export async function sampleTruncatedPrior(
  prior: Prior,
  flow: ConditionedFlow,
  count: number,
  rng: Rng,
  reporter: Reporter,
): Promise<number[][]> {
  const {support} = flow;
  // In SMC's terms q is the prior, and the weight prior / q is the likelihood.
  const targetUpTo =
    (threshold: number): SmcTarget =>
    async (points) => {
      const free = fromRows(points);
      const logPrior = support.logPrior(prior, flow.toTheta(free));
      const [logQ, jacobians] = [flow.logProb(free), support.logJacobians(free)];
      await reporter.pause();
      return points.map((point, i) => {
        const logWeight = logPrior[i] + jacobians[i] - logQ[i];
        return {
          point,
          logPrior: logQ[i],
          logLikelihood: logWeight <= threshold ? logWeight : -Infinity,
        };
      });
    };
  const drawn = await targetUpTo(Infinity)([...flow.sample(THRESHOLD_DRAWS, rng)].flatMap(toRows));
  const allowed = drawn.filter(({logLikelihood}) => Number.isFinite(logLikelihood));
  // A flow that has all but missed the prior's support says nothing about where to look.
  if (allowed.length < PARTICLES / 10) {
    return Array.from({length: count}, () => Array.from(prior.sample(rng)));
  }
  const logWeights = sorted(allowed.map(({logLikelihood}) => logLikelihood));
  const target = targetUpTo(logWeights[Math.floor((1 - EPSILON) * (allowed.length - 1))]);
  const start = await target(allowed.slice(0, PARTICLES).map(({point}) => point));
  const {draws} = await smc(target, start, count, rng);
  return toRows(flow.toTheta(fromRows(draws)));
}
