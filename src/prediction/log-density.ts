import * as tf from '@tensorflow/tfjs-core';
import {formatShape, readTable, readTable32, type Data, type Table} from '../core/data';
import {cholesky, logDeterminant, squaredDistance} from '../core/math/linalg';
import {LOG_TWO_PI, logSumExp} from '../core/math/special';
import {refuse} from '../core/options';
import type {Shape} from '../tfjs/layer-parts';
import {fitsShape, type Feeds} from '../tfjs/model/feeds';
import {completePrediction} from './prediction';
import {readInputRows} from './read/inputs';
import {outputShape, targetShape} from './read/members';
import {readRegression, type NoiseOption} from './read/noise';
import type {Request, SampleOptions} from './read/request';
import {forEachItem, headFor, type Reducer} from './reduce/reducer';
import {runPrediction} from './run';
import type {ModelsOrPosteriors} from './weight-posterior';

export interface LogDensityOptions extends SampleOptions, NoiseOption {}

const WHERE = 'logPredictiveDensity';

/** A last axis of length 1 may be left out. */
function checkShape({shape}: Table, wanted: Shape): void {
  if (fitsShape(shape, wanted) || fitsShape([...shape, 1], wanted)) return;
  refuse(WHERE, 'the shape of y', formatShape(wanted), shape);
}

/** Refuses a target that no member's head can produce. */
function checkSupport({members}: Request, {values, shape}: Table): void {
  values.forEach((value, at) => {
    if (!members.every(({head}) => head?.checkTarget?.(value))) return;
    const row = Math.floor(at / (values.length / shape[0]));
    throw new Error(
      `${WHERE}: row ${row} of y is ${value}. ${members[0].head?.checkTarget?.(value)}`,
    );
  });
}

function sumDensities({samples, draws}: Request, targets: Table): Reducer<number[]> {
  const totals = new Array<number>(targets.shape[0]).fill(-Infinity);
  const rowSize = targets.values.length / totals.length;
  const add = (row: number, logDensity: number) =>
    (totals[row] = logSumExp([totals[row], logDensity]));
  return {
    add(outputs) {
      const head = headFor(WHERE, outputs);
      const y = new Float64Array(head.dimensions);
      // Under one draw, a row's steps or pixels are independent.
      let sum = 0;
      forEachItem(outputs, (packed, item) => {
        let at = item * y.length;
        for (let i = 0; i < y.length; i++) y[i] = targets.values[at++];
        sum += head.logProb(packed, y);
        if (at % rowSize > 0) return;
        add(at / rowSize - 1, sum);
        sum = 0;
      });
    },
    addClosedForm(moments) {
      const {mean, covariance} = completePrediction(moments);
      mean.forEach((center, n) => {
        const row = moments.firstRow + n;
        const factor = cholesky(covariance[n]);
        if (!factor) throw new Error(`${WHERE}: the covariance of row ${row} is singular.`);
        const residual = center.map((value, i) => targets.values[row * rowSize + i] - value);
        const deviance = squaredDistance(factor, residual) + logDeterminant(factor);
        add(row, Math.log(samples) - (deviance + rowSize * LOG_TWO_PI) / 2);
      });
    },
    finish: () => totals.map((total) => total - Math.log(draws)),
  };
}

/**
 * ln (1/T) Σₜ p(y | x, draw t) for each row: the density of the mixture itself (Hortúa et al. 2019,
 * Eq. 6), not of the Gaussian with its moments. It is the joint density of all of a row's targets.
 */
export async function logPredictiveDensity(
  models: ModelsOrPosteriors,
  x: Feeds,
  y: Data,
  options: LogDensityOptions = {},
): Promise<number[]> {
  const request = readRegression(WHERE, models, options);
  for (const {head, noiseStd} of request.members) {
    if (head || ![noiseStd].flat().includes(0)) continue;
    refuse(WHERE, 'noiseStd', 'positive for a density to exist', noiseStd);
  }
  const inputs = await readInputRows(request, x);
  // Arrays keep their float64 values, and a tensor is read without blocking a GPU.
  const targets =
    y instanceof tf.Tensor ? await readTable32(WHERE, 'y', y) : readTable(WHERE, 'y', y);
  const [member] = request.members;
  checkShape(targets, [inputs.rows, ...targetShape(member, outputShape(member)).slice(1)]);
  checkSupport(request, targets);
  const [densities] = await runPrediction(request, inputs, {
    closedForm: 'gaussian',
    start(shape) {
      checkShape(targets, shape);
      return sumDensities(request, targets);
    },
  });
  return densities;
}
