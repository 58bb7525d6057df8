import * as tf from '@tensorflow/tfjs-core';
import {nest, type Stated} from '../core/nested';
import {Rng} from '../core/random/rng';
import type {Feeds} from '../tfjs/model/feeds';
import {readInputRows} from './read/inputs';
import {outputShape, targetShape} from './read/members';
import {readRegression, type NoiseOption} from './read/noise';
import type {Request, SampleOptions} from './read/request';
import {forEachItem, headFor, type Reducer} from './reduce/reducer';
import {readStretch, stretcher} from './reduce/stretch';
import {runPrediction} from './run';
import {checkSize} from './sample';
import type {ModelsOrPosteriors} from './weight-posterior';

export interface SamplePredictiveOptions extends SampleOptions, NoiseOption {
  /** From `fitCalibration`. The draws are spread about the predictive mean by √scale. */
  calibration?: {version: number; method: string; scale: number};
}

/** Nested arrays cost some 60 bytes a row, so the limit is lower than for a tensor. */
const MAX_VALUES = 2 ** 25;
const WHERE = 'samplePredictive';

function drawTargets(request: Request, shape: number[], factor: number): Reducer<unknown[]> {
  const {draws, seed, members} = request;
  checkSize(WHERE, [draws, ...shape], MAX_VALUES);
  const size = tf.util.sizeFromShape(shape);
  const [values, means] = [new Float64Array(draws * size), new Float64Array(size)];
  // Each draw meets the rows in order, so its stream does not depend on how they are batched.
  const streams: Rng[] = [];
  return {
    add(outputs) {
      const head = headFor(WHERE, outputs);
      const rng = (streams[outputs.draw] ??= new Rng(seed, 'targets', outputs.draw));
      forEachItem(outputs, (packed, item) => {
        const start = item * head.dimensions;
        head.sample(packed, rng).forEach((y, i) => (values[outputs.draw * size + start + i] = y));
        if (factor === 1) return;
        head.moments(packed).mean.forEach((mean, i) => (means[start + i] += mean / draws));
      });
    },
    finish() {
      const stretch = stretcher(members, factor);
      if (factor !== 1) values.forEach((y, at) => (values[at] = stretch(y, means[at % size])));
      return nest(values, [draws, ...shape]);
    },
  };
}

/**
 * Draws of the targets themselves, [draws][N][D]: a draw of the weights, then one of the noise.
 *
 * @typeParam Targets is the type of one draw, for targets with more axes than [N][D].
 */
export function samplePredictive<Targets = number[][]>(
  models: ModelsOrPosteriors,
  x: Feeds,
  options?: SamplePredictiveOptions,
): Promise<Stated<Targets>[]>;
export function samplePredictive(
  models: ModelsOrPosteriors,
  x: Feeds,
  options?: SamplePredictiveOptions,
): Promise<number[][][]>;
export async function samplePredictive(
  models: ModelsOrPosteriors,
  x: Feeds,
  options: SamplePredictiveOptions = {},
): Promise<unknown[]> {
  const request = readRegression(WHERE, models, options, ['calibration']);
  const factor = readStretch(WHERE, options.calibration);
  const inputs = await readInputRows(request, x);
  const [member] = request.members;
  const [, ...rowShape] = targetShape(member, outputShape(member));
  checkSize(WHERE, [request.draws, inputs.rows, ...rowShape], MAX_VALUES);
  const [draws] = await runPrediction(request, inputs, {
    start: (shape) => drawTargets(request, shape, factor),
  });
  return draws;
}
