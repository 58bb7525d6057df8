import * as bayes from 'tfjs-bayes';
import type {Split} from './data';
import {METHODS, RECIPE, train} from './recipe';

const LEVEL = 0.95;

export type Scores = Awaited<ReturnType<typeof runTrial>>;

/** Trains one method on one split, calibrates it, and scores it on the test rows. */
export async function runTrial(name: string, {training, calibration, test}: Split, seed: number) {
  const method = METHODS[name];
  const start = process.cpuUsage();
  const models = await train(method, training, seed);
  const {user, system} = process.cpuUsage(start);

  // An ensemble's members have no noise to sample.
  const options = {samples: method.members ? 1 : RECIPE.samples, seed};
  const held = await bayes.predict(models, calibration.x, options);
  const raw = await bayes.predict(models, test.x, options);
  const densities = await bayes.logPredictiveDensity(models, test.x, test.y, options);
  for (const model of models) {
    model.optimizer.dispose();
    model.dispose();
  }

  const temperature = bayes.fitCalibration(held, calibration.y);
  const conformal = bayes.fitCalibration(held, calibration.y, {method: 'conformal', level: LEVEL});
  const calibrated = bayes.applyCalibration(raw, temperature);
  const percentInside = (p: bayes.Prediction) => 100 * bayes.coverage(p, test.y, [LEVEL])[0];
  const {rmse, nll} = bayes.regressionScores(calibrated, test.y);
  return {
    rmse,
    rawLogLikelihood: densities.reduce((a, b) => a + b) / densities.length,
    logLikelihood: -nll,
    rawCoverage: percentInside(raw),
    coverage: percentInside(calibrated),
    conformalCoverage: percentInside(bayes.applyCalibration(raw, conformal)),
    trainingSeconds: (user + system) / 1e6,
  };
}
