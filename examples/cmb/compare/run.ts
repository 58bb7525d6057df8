import {join} from 'node:path';
import * as bayes from 'tfjs-bayes';
import {readJson, writeJson} from '../checkpoint';
import type {Name, Settings} from '../commands/compare';
import {MapSet} from '../dataset';
import {Bands} from '../sky/bands';
import {FIELD} from '../sky/instrument';
import type {OnProgress} from '../training';
import type {Estimator, Outcome} from './estimator';
import {bands, pixels} from './networks';
import {exact, npe} from './samplers';

export const ESTIMATORS: Record<Name, Estimator> = {pixels, bands, npe, exact};

const MIN_TRAINING_MAPS = 50;

export const mapSet = ({size, seed}: Settings, name: string, count: number) =>
  new MapSet({size, field: FIELD, preprocessing: 'whiten', seed}, name, count);

export const savedOutcome = (name: Name, out: string) =>
  readJson<Outcome>(join(out, name, 'outcome.json'));

/** Trains one estimator, calibrates it on the validation maps and predicts the test maps. */
export async function runEstimator(
  name: Name,
  settings: Settings,
  out: string,
  onProgress: OnProgress,
): Promise<void> {
  const {seed, budget, testMaps, exactMaps} = settings;
  const estimator = ESTIMATORS[name];
  const folder = join(out, name);
  const count = estimator.learned ? testMaps : Math.min(testMaps, exactMaps);
  const [validation, test] = ['validation', 'test'].map((set) => mapSet(settings, set, count));
  const trainingMaps = (count: number) =>
    mapSet(settings, 'training', Math.max(MIN_TRAINING_MAPS, Math.round(budget * count)));

  const start = performance.now();
  const trained = await estimator.train({
    bands: new Bands(test.sky),
    seed,
    trainingMaps,
    folder,
    onProgress,
  });
  const trainingSeconds = Math.round(trained.seconds ?? (performance.now() - start) / 1000);

  const calibration = estimator.learned
    ? bayes.fitCalibration(await trained.predict(validation), validation.targets)
    : undefined;
  if (calibration) writeJson(join(folder, 'calibration.json'), calibration, 2);
  const raw = await trained.predict(test);
  const {mean, covariance} = calibration ? bayes.applyCalibration(raw, calibration) : raw;
  const samples = await trained.sample?.(test);
  const outcome: Outcome = {
    trainingSeconds,
    scale: calibration?.scale ?? 1,
    test: {mean, covariance},
    firstMap: samples ? {samples} : {mean: mean[0], covariance: covariance[0]},
  };
  writeJson(join(folder, 'outcome.json'), outcome);
}
