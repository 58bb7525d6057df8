import {checkPositive} from '../core/options';
import {checkStored, METHODS} from '../core/stored-calibration';
import type {Feeds} from '../tfjs/model/feeds';
import {dot} from '../core/math/linalg';
import {Rng} from '../core/random/rng';
import {Likelihood, type NoiseOption} from './likelihood';
import {checkSize} from './sample';
import {Sampler, type Models, type SampleOptions} from './sampler';

export interface SamplePredictiveOptions extends SampleOptions, NoiseOption {
  /** From `fitCalibration`. The draws are spread about the predictive mean by √scale. */
  calibration?: {version: number; method: string; scale: number};
}

/** Nested arrays cost some 60 bytes a row, so the limit is lower than for a tensor. */
const MAX_VALUES = 2 ** 25;
const WHERE = 'samplePredictive';

function readStretch({calibration}: SamplePredictiveOptions): number {
  if (calibration === undefined) return 1;
  checkStored(WHERE, calibration, 'fitCalibration', METHODS);
  return Math.sqrt(checkPositive(WHERE, 'calibration.scale', calibration.scale));
}

/** Draws of the targets themselves, [draws][N][D]: a draw of the weights, then one of the noise. */
export async function samplePredictive(
  models: Models,
  x: Feeds,
  options: SamplePredictiveOptions = {},
): Promise<number[][][]> {
  const sampler = new Sampler(WHERE, models, options, ['noiseStd', 'calibration']);
  const likelihood = new Likelihood(WHERE, sampler.head, options.noiseStd);
  const stretch = readStretch(options);
  const xs = await sampler.read(x);
  const dimensions = sampler.head?.dimensions ?? sampler.members[0].outputs[0].shape[1] ?? 1;
  checkSize(WHERE, [sampler.draws, xs[0].shape[0], dimensions], MAX_VALUES);

  const draws = Array.from({length: sampler.draws}, (): number[][] => []);
  // Each draw meets the rows in order, so its stream does not depend on how they are batched.
  const streams: Rng[] = [];
  const centers: number[][] = [];
  for await (const outputs of sampler.onRows(xs)) {
    const rng = (streams[outputs.draw] ??= new Rng(sampler.seed, 'targets', outputs.draw));
    likelihood.forEach(outputs, ({mean, factor}, row) => {
      const noise = mean.map(() => rng.normal());
      draws[outputs.draw][row] = mean.map((value, i) => value + dot(factor[i], noise));
      centers[row] = mean.map((value, i) => (centers[row]?.[i] ?? 0) + value / sampler.draws);
    });
  }
  if (stretch === 1) return draws;
  const spread = (y: number[], row: number) =>
    centers[row].map((center, i) => center + stretch * (y[i] - center));
  return draws.map((rows) => rows.map(spread));
}
