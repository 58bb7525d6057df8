import {setImmediate} from 'node:timers/promises';
import type {MapSet} from '../dataset';
import type {Bands} from '../sky/bands';
import type {OnProgress} from '../training';

/** A Gaussian over the scaled parameters for each map. */
export interface Gaussians {
  mean: number[][];
  covariance: number[][][];
}

export interface Job {
  bands: Bands;
  seed: number;
  /** The training maps of an estimator that wants `count` of them at full budget. */
  trainingMaps(count: number): MapSet;
  /** The folder that keeps what was trained. */
  folder: string;
  onProgress: OnProgress;
}

export interface Trained {
  /** Of training, where it may have taken several calls. */
  seconds?: number;
  predict(maps: MapSet): Promise<Gaussians>;
  /** Draws for the first map, where the posterior is not a Gaussian. */
  sample?(maps: MapSet): Promise<number[][]>;
}

export interface Estimator {
  label: string;
  /** Without it the posterior is exact, and is not calibrated. */
  learned: boolean;
  train(job: Job): Promise<Trained>;
}

/** What is kept of an estimator's run. */
export interface Outcome {
  trainingSeconds: number;
  /** The factor that calibration put on the covariances. */
  scale: number;
  test: Gaussians;
  firstMap: {samples: number[][]} | {mean: number[]; covariance: number[][]};
}

/** `compute` for each map in turn, with progress. */
export async function eachMap<T>(
  maps: MapSet,
  stage: string,
  onProgress: OnProgress,
  compute: (index: number) => T | Promise<T>,
): Promise<T[]> {
  const results: T[] = [];
  for (let index = 0; index < maps.count; index++) {
    results.push(await compute(index));
    onProgress({stage: `${stage} ${maps.name}`, done: index + 1, total: maps.count});
    await setImmediate(); // The progress bar draws on a timer.
  }
  return results;
}

export const summaries = (maps: MapSet, {bands, onProgress}: Job) =>
  eachMap(maps, 'simulating', onProgress, (index) => bands.summary(maps.modes(index)));
