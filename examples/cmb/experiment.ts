import * as tf from '@tensorflow/tfjs';
import * as bayes from 'tfjs-bayes';
import type {Settings} from './commands/train';
import {simulateAhead, splitMaps, type MapSet} from './dataset';
import {describeParameters, score} from './scores';
import {predictMaps, trainOnMaps, type OnProgress} from './training';

/** Simulates, trains, calibrates on the validation maps and scores on the test maps. */
export async function runExperiment(settings: Settings, onProgress: OnProgress) {
  const start = performance.now();
  const splits = splitMaps(settings, settings.maps);
  const {training, validation, test} = splits;
  simulateAhead([validation, training], settings, onProgress);
  const {model, history} = await trainOnMaps(settings, splits, onProgress);

  const onValidation = await predictMaps(model, validation, settings, onProgress);
  const calibration = bayes.fitCalibration(onValidation, validation.targets, {
    method: settings.calibration,
  });
  const onTest = await predictMaps(model, test, settings, onProgress);

  const scores = (prediction: bayes.Prediction, {targets}: MapSet) => ({
    uncalibrated: score(prediction, targets),
    calibrated: score(bayes.applyCalibration(prediction, calibration), targets),
  });
  const results = {
    version: 1,
    settings,
    backend: tf.getBackend(),
    maps: {training: training.count, validation: validation.count, test: test.count},
    test: scores(onTest, test),
    validation: scores(onValidation, validation),
    calibration,
    parameters: describeParameters(bayes.applyCalibration(onTest, calibration), test.targets),
    history,
    seconds: (performance.now() - start) / 1000,
    peakMegabytes: Math.round(process.resourceUsage().maxRSS / 1024),
  };
  return {model, results};
}

export type Results = Awaited<ReturnType<typeof runExperiment>>['results'];
