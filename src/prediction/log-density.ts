import {formatShape, readRows, type Data} from '../core/data';
import {refuse} from '../core/options';
import type {Feeds} from '../tfjs/model/feeds';
import {logDeterminant, squaredDistance} from '../core/math/linalg';
import {LOG_TWO_PI, logSumExp} from '../core/math/special';
import {Likelihood, type NoiseOption} from './likelihood';
import {Sampler, type Models, type SampleOptions} from './sampler';

export interface LogDensityOptions extends SampleOptions, NoiseOption {}

/**
 * ln (1/T) Σₜ N(y | μₜ(x), Σₜ(x)) for each row: the density of the mixture itself (Hortúa et al.
 * 2019, Eq. 6), not of the Gaussian with its moments.
 */
export async function logPredictiveDensity(
  models: Models,
  x: Feeds,
  y: Data,
  options: LogDensityOptions = {},
): Promise<number[]> {
  const where = 'logPredictiveDensity';
  const sampler = new Sampler(where, models, options, ['noiseStd']);
  const likelihood = new Likelihood(where, sampler.head, options.noiseStd);
  if ([options.noiseStd].flat().includes(0)) {
    refuse(where, 'noiseStd', 'positive for a density to exist', options.noiseStd);
  }
  const xs = await sampler.read(x);
  const targets = readRows(where, 'y', y);
  const shape = [targets.length, targets[0].length];
  const width = sampler.head?.dimensions ?? sampler.members[0].outputs[0].shape[1] ?? shape[1];
  const wanted = formatShape([xs[0].shape[0], width]);
  if (formatShape(shape) !== wanted) refuse(where, 'the shape of y', wanted, shape);

  const totals = targets.map(() => -Infinity);
  for await (const outputs of sampler.onRows(xs)) {
    likelihood.forEach(outputs, ({mean, factor}, row) => {
      const residual = mean.map((value, i) => targets[row][i] - value);
      const deviance =
        squaredDistance(factor, residual) + logDeterminant(factor) + width * LOG_TWO_PI;
      totals[row] = logSumExp([totals[row], -deviance / 2]);
    });
  }
  return totals.map((total) => total - Math.log(sampler.draws));
}
