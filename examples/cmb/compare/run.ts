import {join} from 'node:path';
import {readJson, writeJson} from '../cli/files';
import {Bands} from '../sky/bands';
import {FlatSky} from '../sky/flat-sky';
import {FIELD} from '../sky/instrument';
import {assess, labelledBar, MapSet, type Gaussians} from '../training';
import type {Name, Settings} from './command';
import * as networks from './networks';
import {exact, npe} from './samplers';

export const ESTIMATORS = {pixels: networks.pixels, bands: networks.bands, npe, exact};

/** What is kept of an estimator's run. */
export interface Outcome {
  trainingSeconds: number;
  /** The factor that calibration put on the covariances. */
  scale: number;
  test: Gaussians;
  firstMap: {samples: number[][]} | {mean: number[]; covariance: number[][]};
}

export const savedOutcome = (name: Name, out: string) =>
  readJson<Outcome>(join(out, name, 'outcome.json'));

/** Trains one estimator and predicts the test maps. All but the exact one are calibrated. */
export async function runEstimator(name: Name, settings: Settings, out: string): Promise<void> {
  const {size, seed, budget, testMaps, exactMaps} = settings;
  const [bands, folder] = [new Bands(new FlatSky(size, FIELD)), join(out, name)];
  const view = ESTIMATORS[name].view(bands);
  const count = name === 'exact' ? Math.min(testMaps, exactMaps) : testMaps;
  const [validation, test] = ['validation', 'test'].map(
    (set) => new MapSet(view, seed, set, count),
  );
  const training = new MapSet(view, seed, 'training', Math.max(50, Math.round(budget * 100_000)));

  const [start, onProgress] = [performance.now(), labelledBar(name)];
  const trained = await ESTIMATORS[name].train({bands, training, folder, onProgress});
  const trainingSeconds = Math.round(trained.seconds ?? (performance.now() - start) / 1000);

  const found = name === 'exact' ? undefined : await assess(trained.predict, {validation, test});
  if (found) writeJson(join(folder, 'calibration.json'), found.calibration, 2);
  const {mean, covariance} = found?.calibrated ?? (await trained.predict(test));
  const samples = await trained.sample?.(test);
  writeJson(join(folder, 'outcome.json'), {
    trainingSeconds,
    scale: found?.calibration.scale ?? 1,
    test: {mean, covariance},
    firstMap: samples ? {samples} : {mean: mean[0], covariance: covariance[0]},
  } satisfies Outcome);
}
