import {formatShape} from '../core/data';
import {MAX_DIMENSIONS} from '../distributions/gaussian/layout';
import type {Shape} from '../tfjs/layer-parts';
import {completePrediction, type Prediction} from './prediction';
import {readInputs, type PredictionData} from './read/inputs';
import {outputShape, targetShape} from './read/members';
import {readRegression, type NoiseOption} from './read/noise';
import type {MethodOption, SampleOptions} from './read/request';
import {momentsReducer} from './reduce/moments';
import {joinBatches} from './reduce/reducer';
import {runPrediction} from './run';
import type {ModelsOrPosteriors} from './weight-posterior';

export interface PredictOptions extends SampleOptions, MethodOption, NoiseOption {}

/** Refuses a row of targets whose covariance `predict` does not keep. */
function checkRowShape(shape: Shape): void {
  const [dimensions] = shape;
  if (shape.length === 1 && (dimensions ?? 1) <= MAX_DIMENSIONS) return;
  const reason =
    shape.length > 1
      ? `a row's targets have shape ${formatShape(shape)}, but a covariance matrix needs a flat row`
      : `a row has ${dimensions} targets, but covariances are kept for rows of at most ${MAX_DIMENSIONS} values`;
  throw new Error(
    `predict: ${reason}. Use predictElements for the mean and the standard deviations of each target.`,
  );
}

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
  models: ModelsOrPosteriors,
  x: PredictionData,
  options: PredictOptions = {},
): Promise<Prediction> {
  const request = readRegression('predict', models, options, ['method']);
  const [member] = request.members;
  checkRowShape(targetShape(member, outputShape(member)).slice(1));
  const batches = await runPrediction(request, await readInputs(request, x), {
    closedForm: 'moments',
    rowBytes(shape) {
      checkRowShape(shape);
      // Three matrices and four vectors, with the arrays around them.
      return 32 * (shape[0] + 3) ** 2;
    },
    start: (shape, rowsBefore) =>
      momentsReducer(request, {shape, rowsBefore, keepsCovariance: true}, (m) => m.toMatrices()),
  });
  return completePrediction(joinBatches(batches));
}
