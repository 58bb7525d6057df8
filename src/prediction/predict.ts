import type {Batches} from '../core/batches';
import type {Feeds} from '../tfjs/model/feeds';
import {Likelihood, type NoiseOption} from './likelihood';
import {RunningMoments} from './moments';
import type {Prediction} from './prediction';
import {Sampler, type MethodOption, type Models, type SampleOptions} from './sampler';

export interface PredictOptions extends SampleOptions, MethodOption, NoiseOption {}

/** About 2 GB of heap. A row takes its matrices' entries, and a margin for the arrays around them. */
const MOST_ENTRIES = 2 ** 26;

/**
 * The predictive mean and covariance of each row, split into aleatoric and epistemic parts as in
 * `decompose`. Memory does not grow with `samples`.
 *
 * `x` may be an iterable or a tf.data dataset of batches, which then need not all be in memory.
 * Tensors that it makes to produce a batch are disposed.
 *
 * @example
 * const {mean, std, epistemicStd} = await bayes.predict(model, x, {samples: 200, seed: 1});
 */
export async function predict(
  models: Models,
  x: Feeds | Batches<Feeds>,
  options: PredictOptions = {},
): Promise<Prediction> {
  const sampler = new Sampler('predict', models, options, ['method', 'noiseStd']);
  const likelihood = new Likelihood('predict', sampler.head, options.noiseStd);
  const dimensions = sampler.head?.dimensions ?? sampler.members[0].outputs[0].shape.at(-1) ?? 1;
  sampler.mostRows = Math.floor(MOST_ENTRIES / (dimensions + 3) ** 2);
  const rows: RunningMoments[] = [];
  for await (const outputs of sampler.on(x)) {
    likelihood.forEach(outputs, ({mean, factor}, row) =>
      (rows[row] ??= new RunningMoments(mean.length)).addFactor(mean, factor),
    );
  }
  return RunningMoments.toPrediction(rows);
}
