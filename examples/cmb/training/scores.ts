import * as bayes from 'tfjs-bayes';
import {PRIOR} from '../sky/cosmology';
import type {MapSet, Splits} from './maps';
import type {OnProgress} from './train';

/** 1σ, 2σ and 3σ, rounded as in the paper's tables. */
export const LEVELS = [0.683, 0.955, 0.997];

/** A Gaussian over the scaled parameters for each map. */
export type Gaussians = Pick<bayes.Prediction, 'mean' | 'covariance'>;

/** Scores on the paper's terms: targets in [−1, 1], MSE summed over them, NLL with its 2π term. */
export function score(prediction: Gaussians, targets: number[][]) {
  const {mse, nll} = bayes.regressionScores(prediction, targets);
  const shares = bayes.coverage(prediction, targets, LEVELS);
  const coverage = LEVELS.map((level, i) => ({level, observed: shares[i]}));
  return {summedMse: mse * PRIOR.length, nll, coverage};
}

export const scoreBoth = (raw: Gaussians, {targets}: MapSet, calibration: bayes.Calibration) => ({
  uncalibrated: score(raw, targets),
  calibrated: score(bayes.applyCalibration(raw, calibration), targets),
});

export function predictMaps(
  model: Parameters<typeof bayes.predict>[0],
  maps: MapSet,
  options: {samples: number; seed: number},
  onProgress: OnProgress,
) {
  // `predict` cannot know a stream's length, so the ETA comes from counting here.
  function* counted() {
    let done = 0;
    for (const {xs} of maps.batches(32)) {
      done += xs.shape[0];
      yield xs;
      onProgress({stage: `predicting ${maps.name}`, done, total: maps.count});
    }
  }
  return bayes.predict(model, counted(), options);
}

/** Calibrates on the validation maps, and scores on the test maps. */
export async function assess<P extends Gaussians>(
  predict: (maps: MapSet) => Promise<P>,
  {validation, test}: Omit<Splits, 'training'>,
  method?: 'temperature' | 'beta',
) {
  const onValidation = await predict(validation);
  const calibration = bayes.fitCalibration(onValidation, validation.targets, {method});
  const raw = await predict(test);
  return {
    calibration,
    raw,
    calibrated: bayes.applyCalibration(raw, calibration),
    validation: scoreBoth(onValidation, validation, calibration),
    test: scoreBoth(raw, test, calibration),
  };
}
