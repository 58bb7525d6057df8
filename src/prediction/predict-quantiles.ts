import * as tf from '@tensorflow/tfjs-core';
import {nest, nestedBytes, type Stated} from '../core/nested';
import {readLevels} from '../core/options';
import {sliceRows} from '../tfjs/model/feeds';
import {estimateRowSize, fitting} from './draw/chunking';
import type {PredictOptions} from './predict';
import {quantileCorrection, type QuantileCalibration} from './quantiles/margins';
import {marginalsOf, quantileOf} from './quantiles/mixture';
import {ascendingOrder, toQuantilePrediction, type QuantilePrediction} from './quantiles/read';
import {readInputs, type Inputs, type PredictionData} from './read/inputs';
import {outputShape} from './read/members';
import {readRegression} from './read/noise';
import type {Request} from './read/request';
import {Components} from './reduce/components';
import type {Reducer} from './reduce/reducer';
import {readStretch, stretcher, type ScaleCalibration} from './reduce/stretch';
import {runPrediction} from './run';
import type {ModelsOrPosteriors} from './weight-posterior';

export interface PredictQuantilesOptions extends PredictOptions {
  /**
   * From `fitCalibration`. One that was fitted on quantiles moves the ends of its intervals. One that
   * was fitted on moments spreads all the quantiles about the predictive mean by √scale.
   */
  calibration?: {version: number; method: string; scale: number} | QuantileCalibration;
}

const WHERE = 'predictQuantiles';
/** A quantile needs all of a row's draws at once. Rows go in slices whose draws hold this much. */
const SLICE_VALUES = 2 ** 22;

function inSlices({members, draws}: Request, {batches, rows}: Inputs): Inputs {
  async function* slices() {
    for await (const xs of batches) {
      const size = Math.max(...members.map((member) => estimateRowSize(outputShape(member), xs)));
      const step = fitting(SLICE_VALUES, draws * size);
      for (let start = 0; start < xs[0].shape[0]; start += step) {
        yield xs.map((x) => sliceRows(x, start, start + step));
      }
    }
  }
  return {batches: slices(), rows};
}

function readCalibration(
  {members}: Request,
  levels: number[],
  {calibration}: PredictQuantilesOptions,
) {
  if (calibration?.method === 'conformalQuantiles') {
    return {correct: quantileCorrection(WHERE, calibration as QuantileCalibration, levels)};
  }
  const factor = readStretch(WHERE, calibration as ScaleCalibration | undefined);
  return {stretch: factor === 1 ? undefined : stretcher(members, factor)};
}

function findQuantiles<Targets>(
  request: Request,
  levels: number[],
  {stretch, correct}: ReturnType<typeof readCalibration>,
  shape: number[],
  rowsBefore: number,
): Reducer<Targets[]> {
  const components = new Components(request, shape[0]);
  const targets = tf.util.sizeFromShape(shape.slice(1));
  const order = ascendingOrder(levels);
  return {
    add: (outputs) => components.add(outputs),
    addClosedForm: (moments) => components.addClosedForm(moments),
    async finish() {
      const values = new Float64Array(shape[0] * targets * levels.length);
      for (let item = 0, start = 0; start < values.length; item++) {
        for (const marginal of marginalsOf(components.at(item))) {
          // Rounding must not put the quantiles of close levels out of order.
          let quantile = -Infinity;
          for (const k of order) {
            quantile = Math.max(quantile, quantileOf(marginal, levels[k]));
            values[start + k] = stretch?.(quantile, marginal.mean) ?? quantile;
          }
          start += levels.length;
        }
        await request.reporter.pause();
      }
      correct?.(values, targets);
      const bad = values.findIndex((value) => !Number.isFinite(value));
      if (bad < 0) return nest(values, [...shape, levels.length]);
      throw new Error(
        `${WHERE}: a quantile of row ${rowsBefore + Math.floor(bad / (targets * levels.length))} ` +
          `is ${values[bad]}. The row may lie far outside the training data.`,
      );
    },
  };
}

/**
 * Quantiles of each target under the whole predictive mixture, with the noise and the doubt about the
 * weights together. They follow any skew or heavy tail, and are whole numbers for counts.
 *
 * @param levels are probabilities in (0, 1).
 * @returns [N][D][levels], or for other targets their shape with a last axis of levels. `coverage`,
 *   `reliability`, `regressionScores` and `fitCalibration` take it as it is.
 *
 * @example
 * const quantiles = await bayes.predictQuantiles(model, x, [0.025, 0.5, 0.975], {seed: 1});
 * const [low, median, high] = quantiles[row][target];
 */
export async function predictQuantiles<Targets = number[][]>(
  models: ModelsOrPosteriors,
  x: PredictionData,
  levels: readonly number[],
  options: PredictQuantilesOptions = {},
): Promise<QuantilePrediction<Stated<Targets>>> {
  const checked = readLevels(WHERE, levels);
  const request = readRegression(WHERE, models, options, ['method', 'calibration']);
  const calibration = readCalibration(request, checked, options);
  const batches = await runPrediction(request, inSlices(request, await readInputs(request, x)), {
    closedForm: 'gaussian',
    rowBytes: (shape) => nestedBytes([...shape, checked.length]),
    start: (shape, rowsBefore) =>
      findQuantiles<Stated<Targets>>(request, checked, calibration, shape, rowsBefore),
  });
  return toQuantilePrediction(
    batches.flatMap((rows) => rows),
    checked,
  );
}
