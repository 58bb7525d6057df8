// What is kept of a trained network: all that the tables and figures need, and no more.
import type * as tf from '@tensorflow/tfjs';
import {mean} from 'd3-array';
import * as bayes from 'tfjs-bayes';
import {PRIOR, scaledValues} from '../sky/cosmology';
import {assess, MapSet, scoreBoth, type OnProgress, type Splits} from '../training';
import {fromDraws} from './draws';
import {EXAMPLE} from './paper';
import {isCell, type Run} from './plan';
import {predictor} from './predict';

const MAPS_TO_PLOT = 60;
/** Times the usual number of draws, for the one map whose contours are shown. */
const MORE_DRAWS = 20;
/** The draws are enough once twice as many move neither NLL by more. */
const [MAX_MOVE, MAX_DOUBLINGS] = [0.02, 5];

export interface Scoring {
  draws: {samples: number; seed: number};
  /** Whether to double the draws until they are enough. */
  settles: boolean;
  folder: string;
  onProgress: OnProgress;
}

async function settle(model: tf.LayersModel, splits: Splits, scoring: Scoring) {
  const {draws, settles, folder, onProgress} = scoring;
  const predict = predictor(model, draws, folder, onProgress);
  for (let doublings = 0; ; doublings++) {
    const found = await assess((maps) => predict(maps, doublings), splits, 'beta');
    const twiceTheDraws = settles
      ? scoreBoth(await predict(splits.test, doublings + 1), splits.test, found.calibration)
      : undefined;
    const moves = (['uncalibrated', 'calibrated'] as const).some(
      (kind) =>
        twiceTheDraws && Math.abs(twiceTheDraws[kind].nll - found.test[kind].nll) > MAX_MOVE,
    );
    const samples = draws.samples * 2 ** doublings;
    if (!moves || doublings === MAX_DOUBLINGS) return {...found, twiceTheDraws, samples};
  }
}

const rms = (values: number[]) => Math.sqrt(mean(values, (value) => value ** 2)!);

export async function evaluate(model: tf.LayersModel, run: Run, splits: Splits, scoring: Scoring) {
  const test = run.length === 'pilot' ? splits.validation : splits.test;
  const found = await settle(model, {...splits, test}, scoring);
  const {raw, calibrated, calibration, samples} = found;

  const example = new MapSet(test.view, test.seed, 'example', 1);
  example.targets[0] = scaledValues(EXAMPLE);
  const few = {samples, seed: scoring.draws.seed, scale: calibration.scale};
  const many = {...few, samples: MORE_DRAWS * samples};
  const onExample = await predictor(model, many, scoring.folder, () => {})(example);
  const {mean, covariance} = bayes.applyCalibration(onExample, calibration);

  const first = (rows: number[][]) => rows.slice(0, MAPS_TO_PLOT);
  const forFigures = isCell(run) && {
    reliability: [raw, calibrated].map((p) => bayes.reliability(p, test.targets)),
    firstMaps: {
      truth: first(test.targets),
      mean: first(calibrated.mean),
      std: first(calibrated.std),
    },
    draws:
      run.method === 'dropout' ? await fromDraws(model, [test, example], [few, many]) : undefined,
  };
  return {
    ...found.test,
    samples,
    twiceTheDraws: found.twiceTheDraws,
    scale: calibration.scale,
    aleatoric: rms(raw.aleatoricStd.flat()),
    epistemic: rms(raw.epistemicStd.flat()),
    byParameter: PRIOR.map((_, i) => ({
      mse: rms(calibrated.mean.map((row, n) => row[i] - test.targets[n][i])) ** 2,
    })),
    example: {mean: mean[0], covariance: covariance[0]},
    ...forFigures,
  };
}
