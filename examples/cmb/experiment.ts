import * as tf from '@tensorflow/tfjs';
import * as bayes from 'tfjs-bayes';
import type {Settings} from './commands/train';
import {splitMaps, type MapSet, type Splits} from './dataset';
import {buildNetwork} from './networks';
import {describeParameters, score} from './scores';

type OnProgress = (progress: bayes.Progress) => void;

/** Maps beyond this many bytes are simulated again in each epoch instead of being kept. */
const MEMORY_FOR_MAPS = 2 ** 30;

/** Simulates the maps that every epoch reads, as far as memory allows. */
function simulateAhead(sets: MapSet[], size: number, onProgress: OnProgress): void {
  const room = Math.floor(MEMORY_FOR_MAPS / (size * size * Float32Array.BYTES_PER_ELEMENT));
  const queue = sets.flatMap((set) => Array<MapSet>(set.count).fill(set)).slice(0, room);
  queue.forEach((set, index) => {
    set.keepNext();
    onProgress({stage: 'simulating', done: index + 1, total: queue.length});
  });
}

async function train(settings: Settings, {training, validation}: Splits, onProgress: OnProgress) {
  const {epochs, batchSize, learningRate, seed} = settings;
  const batchesPerEpoch = Math.ceil(training.count / batchSize);
  const steps = epochs * batchesPerEpoch;
  const cosineDecay = (step: number) =>
    (learningRate * (1 + Math.cos((Math.PI * step) / steps))) / 2;

  const model = buildNetwork({...settings, steps});
  model.compile({optimizer: tf.train.adam(learningRate), loss: bayes.losses.gaussianNll});
  const shuffle = new bayes.Rng(seed, 'shuffle');
  const {history} = await bayes.fitDataset(model, () => training.batches(batchSize, shuffle), {
    numExamples: training.count,
    epochs,
    batchesPerEpoch,
    validationData: () => validation.batches(batchSize),
    callbacks: [bayes.callbacks.learningRateSchedule(cosineDecay)],
    clipNorm: 100,
    seed,
    onProgress,
  });
  return {model, history};
}

function predict(model: tf.LayersModel, maps: MapSet, settings: Settings, onProgress: OnProgress) {
  const {samples, seed, batchSize} = settings;
  // `predict` cannot know a stream's length, so the ETA comes from counting here.
  function* counted() {
    let done = 0;
    for (const batch of maps.inputs(batchSize)) {
      done += batch.shape[0];
      yield batch;
      onProgress({stage: `predicting ${maps.name}`, done, total: maps.count});
    }
  }
  return bayes.predict(model, counted(), {samples, seed});
}

/** Simulates, trains, calibrates on the validation maps and scores on the test maps. */
export async function runExperiment(settings: Settings, onProgress: OnProgress) {
  const start = performance.now();
  const splits = splitMaps(settings, settings.maps);
  const {training, validation, test} = splits;
  simulateAhead([validation, training], settings.size, onProgress);
  const {model, history} = await train(settings, splits, onProgress);

  const onValidation = await predict(model, validation, settings, onProgress);
  const calibration = bayes.fitCalibration(onValidation, validation.targets, {
    method: settings.calibration,
  });
  const onTest = await predict(model, test, settings, onProgress);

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
