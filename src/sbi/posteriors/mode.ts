import type {Rng} from '../../core/random/rng';
import {argMax} from '../../core/math/statistics';
import type {SmcTarget} from '../../inference/smc/metropolis';
import {smc} from '../../inference/smc/sampler';
import {fromRows, toRows, type Table64} from '../data/tables';
import type {Call} from '../sample-options';
import type {Support} from '../support';

/** A posterior's log density at one observation, for each row of `theta`. */
export type LogDensity = (theta: Table64) => Promise<ArrayLike<number>>;

/** The posterior draws that the search starts from. */
export const MODE_PARTICLES = 500;
/** Raising a density to this power leaves it a hundredth as wide. */
const POWER = 1e4;

/** The highest point of a density, by simulated annealing from its own draws. */
export async function findMode(
  {reporter}: Call,
  logDensity: LogDensity,
  draws: number[][],
  support: Support,
  rng: Rng,
): Promise<number[]> {
  const report = (done: number) => reporter.report({stage: 'maximizing', done, total: 1});
  const target: SmcTarget = async (points) => {
    const values = await logDensity(support.round(fromRows(points)));
    await report(0);
    return points.map((point, i) => {
      const value = support.box.contains(point) ? values[i] : -Infinity;
      return {point, logPrior: value, logLikelihood: (POWER - 1) * value};
    });
  };
  const start = await target(toRows(support.dequantize(fromRows(draws), rng)));
  const {particles} = await smc(target, start, 0, rng);
  await report(1);
  const {point} = particles[argMax(particles.map(({logPrior}) => logPrior))];
  return toRows(support.round(fromRows([point])))[0];
}
