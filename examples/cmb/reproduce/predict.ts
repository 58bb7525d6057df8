// Predictions for the study, which can take hours, and so are kept on disk as they are made.
import {join} from 'node:path';
import type * as tf from '@tensorflow/tfjs';
import * as bayes from 'tfjs-bayes';
import {readJson, writeJson} from '../cli/files';
import type {MapSet, OnProgress} from '../training';

/** All maps in a call meet the same weights. Many short calls average out the luck of few draws. */
export const MAPS_PER_CALL = 100;

/** The prediction from the draws of `a` and `b` together, which must be equally many. */
export function pool(a: bayes.Prediction, b: bayes.Prediction): bayes.Prediction {
  const mixed = (part: 'covariance' | 'aleatoricCovariance' | 'epistemicCovariance') =>
    bayes.decompose([a.mean, b.mean], [a[part], b[part]]);
  const {aleatoricStd, aleatoricCovariance} = mixed('aleatoricCovariance');
  const {std: epistemicStd, covariance: epistemicCovariance} = mixed('epistemicCovariance');
  const parts = {aleatoricStd, aleatoricCovariance, epistemicStd, epistemicCovariance};
  return {...mixed('covariance'), ...parts};
}

/** Gives a function that predicts with `samples` · 2^`doublings` draws, and reuses the earlier ones. */
export function predictor(
  model: tf.LayersModel,
  {samples, seed}: {samples: number; seed: number},
  folder: string,
  onProgress: OnProgress,
) {
  return async function predict(maps: MapSet, doublings = 0): Promise<bayes.Prediction> {
    const name = doublings ? `${maps.name} ${doublings}` : maps.name;
    const [rng, whole] = [new bayes.Rng(seed, name), {} as Record<string, unknown[]>];
    let index = 0;
    for (const {xs} of maps.batches(MAPS_PER_CALL)) {
      const path = join(folder, `${name}-${index++}.json`);
      const options = {samples: samples * 2 ** Math.max(0, doublings - 1), seed: rng.seed()};
      const saved = readJson<bayes.Prediction>(path);
      const part = saved ?? (await bayes.predict(model, xs, options));
      xs.dispose();
      if (!saved) writeJson(path, part);
      for (const [field, rows] of Object.entries(part)) (whole[field] ??= []).push(...rows);
      onProgress({stage: `predicting ${name}`, done: whole.mean.length, total: maps.count});
    }
    const fresh = whole as unknown as bayes.Prediction;
    return doublings ? pool(await predict(maps, doublings - 1), fresh) : fresh;
  };
}
