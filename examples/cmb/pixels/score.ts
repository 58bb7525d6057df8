import * as tf from '@tensorflow/tfjs';
import {mean} from 'd3-array';
import * as bayes from 'tfjs-bayes';
import {PAPER_BEST, percent, scoreCells, table} from '../report';
import {LEVELS, score} from '../scores';
import {PRIOR} from '../sky/cosmology';
import type {OnProgress} from '../training';
import {simulateInBackground} from './background';
import type {BatchRequest} from './cut-outs';

/** Weight draws for each prediction. The calibration holds for this number. */
export const PIXEL_DRAWS = 8;
const BATCH_SIZE = 8;

/** Simulates a set of cut-outs, and predicts their parameters without calibration. */
export async function predictCutOuts(
  model: tf.LayersModel,
  {maps, ...request}: Omit<BatchRequest, 'index'>,
  onProgress: OnProgress,
) {
  const requests = Array.from({length: Math.ceil(maps / BATCH_SIZE)}, (_, index) => ({
    ...request,
    index,
    maps: Math.min(BATCH_SIZE, maps - index * BATCH_SIZE),
  }));
  const targets: number[][] = [];
  async function* inputs() {
    for await (const batch of simulateInBackground(requests)) {
      targets.push(...batch.targets);
      yield tf.tensor(batch.pixels, batch.shape);
      onProgress({stage: `predicting ${request.set}`, done: targets.length, total: maps});
    }
  }
  const prediction = await bayes.predict(model, inputs(), {samples: PIXEL_DRAWS, seed: 0});
  return {prediction, targets};
}

export function scoreCutOuts(
  {prediction, targets}: Awaited<ReturnType<typeof predictCutOuts>>,
  calibration: bayes.Calibration,
) {
  return {
    maps: targets.length,
    mse: PRIOR.map((_, i) => mean(targets, (row, n) => (row[i] - prediction.mean[n][i]) ** 2)!),
    uncalibrated: score(prediction, targets),
    calibrated: score(bayes.applyCalibration(prediction, calibration), targets),
  };
}

export function formatScores(scores: ReturnType<typeof scoreCutOuts>): string {
  return table([
    [`${scores.maps} cut-outs`, 'summed MSE', 'NLL', ...LEVELS.map((one) => `in ${percent(one)}`)],
    ['before calibration', ...scoreCells(scores.uncalibrated, 4)],
    ['after calibration', ...scoreCells(scores.calibrated, 4)],
    ["the paper's best, 256×256", ...PAPER_BEST.map(String)],
  ]);
}
