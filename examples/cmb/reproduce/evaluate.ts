// What is kept of a trained network: all that the tables and figures need, and no more.
import {join} from 'node:path';
import type * as tf from '@tensorflow/tfjs';
import * as bayes from 'tfjs-bayes';
import {readJson, writeJson} from '../checkpoint';
import {MapSet} from '../dataset';
import {LEVELS, score} from '../scores';
import {PRIOR, scaledValues} from '../sky/cosmology';
import type {OnProgress} from '../training';
import {drawsOfTargets, histogram} from './draws';
import {EXAMPLE} from './paper';
import {isCell, type Run} from './plan';
import {recipeOf, type Bench} from './train';

/** All maps in a call meet the same weights. Many short calls average out the luck of few draws. */
const MAPS_PER_CALL = 100;
const MAPS_TO_PLOT = 60;
/** Times the usual number of draws, for the one map whose contours are shown. */
const MORE_DRAWS = 20;

async function predictInParts(
  model: tf.LayersModel,
  maps: MapSet,
  {samples, seed, checkpoint}: {samples: number; seed: number; checkpoint: string},
  onProgress: OnProgress,
) {
  const rng = new bayes.Rng(seed, maps.name);
  const whole: Record<string, unknown[]> = {};
  let index = 0;
  for (const x of maps.inputs(MAPS_PER_CALL)) {
    // With the paper's draws these calls take days, so each is kept.
    const path = join(checkpoint, `${maps.name}-${index++}.json`);
    const options = {samples, seed: rng.seed()};
    const part = readJson<bayes.Prediction>(path) ?? (await bayes.predict(model, x, options));
    x.dispose();
    writeJson(path, part);
    for (const [field, rows] of Object.entries(part)) (whole[field] ??= []).push(...rows);
    onProgress({stage: `predicting ${maps.name}`, done: whole.mean.length, total: maps.count});
  }
  return whole as unknown as bayes.Prediction;
}

const rootMeanSquare = (rows: number[][]) =>
  Math.hypot(...rows.map((row) => Math.hypot(...row))) / Math.sqrt(rows.length * rows[0].length);

/** Each scaled parameter's mean squared error, and the root of its mean predicted variance. */
const byParameter = ({mean, std}: bayes.Prediction, targets: number[][]) =>
  PRIOR.map((_, i) => ({
    mse: rootMeanSquare(mean.map((row, n) => [row[i] - targets[n][i]])) ** 2,
    std: rootMeanSquare(std.map((row) => [row[i]])),
  }));

/** Table VI and Fig. 13, which take no Gaussian for granted. */
async function fromDraws(
  model: tf.LayersModel,
  [test, example]: MapSet[],
  options: Parameters<typeof drawsOfTargets>[2],
) {
  const hits: number[][][] = [];
  const maps = test.first(1000);
  let done = 0;
  for (const x of maps.inputs(MAPS_PER_CALL)) {
    const targets = maps.targets.slice(done, (done += x.shape[0]));
    const draws = await drawsOfTargets(model, x, {...options, seed: options.seed + done});
    hits.push(
      bayes
        .sampleCoverage(draws, targets, LEVELS)
        .map((row) => row.map((share) => share * targets.length)),
    );
  }
  const coverage = hits[0].map((row, i) =>
    row.map((_, k) => hits.reduce((sum, part) => sum + part[i][k], 0) / maps.count),
  );
  const [x] = example.inputs(1);
  const draws = await drawsOfTargets(model, x, {
    ...options,
    samples: MORE_DRAWS * options.samples,
    count: 20_000,
  });
  return {maps: maps.count, coverage, omegaB: histogram(draws.map(([[omegaB]]) => omegaB))};
}

export async function evaluate(
  model: tf.LayersModel,
  run: Run,
  bench: Bench,
  checkpoint: string,
  onProgress: OnProgress,
) {
  const {validation} = bench.splits;
  const test = run.length === 'pilot' ? validation : bench.splits.test;
  const {samples, seed} = recipeOf(run, bench);
  const onValidation = await predictInParts(
    model,
    validation,
    {samples, seed, checkpoint},
    onProgress,
  );
  const calibration = bayes.fitCalibration(onValidation, validation.targets, {method: 'beta'});
  const raw = await predictInParts(model, test, {samples, seed, checkpoint}, onProgress);
  const calibrated = bayes.applyCalibration(raw, calibration);

  const example = new MapSet({...bench.preset.sky, seed: bench.seed}, 'example', 1);
  example.targets[0] = scaledValues(EXAMPLE);
  const onExample = await predictInParts(
    model,
    example,
    {samples: MORE_DRAWS * samples, seed, checkpoint},
    () => {},
  );
  const {mean, covariance} = bayes.applyCalibration(onExample, calibration);

  async function withTwiceTheDraws() {
    const options = {samples: 2 * samples, seed, checkpoint: join(checkpoint, 'twice')};
    const again = await predictInParts(model, test, options, onProgress);
    return {
      uncalibrated: score(again, test.targets),
      calibrated: score(bayes.applyCalibration(again, calibration), test.targets),
    };
  }

  const isShown = isCell(run);
  const first = (rows: number[][]) => rows.slice(0, MAPS_TO_PLOT);
  const drawOptions = {samples, seed, scale: calibration.scale, count: 1500};
  return {
    uncalibrated: score(raw, test.targets),
    calibrated: score(calibrated, test.targets),
    scale: calibration.scale,
    aleatoric: rootMeanSquare(raw.aleatoricStd),
    epistemic: rootMeanSquare(raw.epistemicStd),
    byParameter: bench.preset.study && byParameter(calibrated, test.targets),
    twiceTheDraws: bench.preset.study && isShown ? await withTwiceTheDraws() : undefined,
    example: {mean: mean[0], covariance: covariance[0]},
    reliability: isShown
      ? [raw, calibrated].map((p) => bayes.reliability(p, test.targets))
      : undefined,
    firstMaps: isShown
      ? {truth: first(test.targets), mean: first(calibrated.mean), std: first(calibrated.std)}
      : undefined,
    draws:
      isShown && run.method === 'dropout'
        ? await fromDraws(model, [test, example], drawOptions)
        : undefined,
  };
}
