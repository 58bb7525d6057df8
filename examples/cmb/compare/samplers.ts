// The two posteriors that come as draws: NPE's, and the exact one by NUTS.
import {join} from 'node:path';
import * as bayes from 'tfjs-bayes';
import {nuts} from 'tfjs-bayes/inference';
import {savePosterior} from 'tfjs-bayes/node';
import * as sbi from 'tfjs-bayes/sbi';
import {readJson, writeJson} from '../checkpoint';
import type {MapSet} from '../dataset';
import {momentsOf} from '../infer/estimate';
import {fitBands} from '../sky/band-fit';
import {PRIOR, SCALED_BOUNDS} from '../sky/cosmology';
import {mapLikelihood} from '../sky/likelihood';
import {
  eachMap,
  summaries,
  type Estimator,
  type Gaussians,
  type Job,
  type Trained,
} from './estimator';

type Draw = (modes: Float32Array, count: number, seed: number) => Promise<number[][]>;

const DRAWS_TO_SCORE = 400;
const DRAWS_TO_PLOT = 10_000;
const MAPS_PER_CHECKPOINT = 50;

/** Scores a posterior as the networks are scored: by the Gaussian with its mean and covariance. */
function fromDraws(draw: Draw, {seed, folder, onProgress}: Job): Trained {
  const drawFor = (maps: MapSet, index: number, count: number) =>
    draw(maps.modes(index), count, new bayes.Rng(seed, 'draws', maps.name, index).seed());
  return {
    async predict(maps) {
      const path = join(folder, `${maps.name}.json`);
      const kept = readJson<Gaussians>(path) ?? {mean: [], covariance: []};
      await eachMap(maps, 'sampling', onProgress, async (index) => {
        if (index < kept.mean.length) return;
        const draws = await drawFor(maps, index, DRAWS_TO_SCORE);
        const {mean, covariance} = momentsOf(draws);
        kept.mean.push(mean[0]);
        kept.covariance.push(covariance[0]);
        if (kept.mean.length % MAPS_PER_CHECKPOINT === 0) writeJson(path, kept);
      });
      return kept;
    },
    sample: (maps) => drawFor(maps, 0, DRAWS_TO_PLOT),
  };
}

export const npe: Estimator = {
  label: 'NPE on band powers',
  learned: true,
  async train(job) {
    const {bands, seed, onProgress} = job;
    const training = job.trainingMaps(100_000);
    const data = {theta: training.targets, x: await summaries(training, job)};
    const prior = sbi.boxUniform(
      PRIOR.map(() => -1),
      1,
    );
    const posterior = await sbi.npe(prior, data, {seed, onProgress});
    await savePosterior(posterior, job.folder);
    return fromDraws(
      (modes, count, seed) => posterior.sample(bands.summary(modes), {count, seed}),
      job,
    );
  },
};

export const exact: Estimator = {
  label: 'Exact, by NUTS',
  learned: false,
  async train(job) {
    const {rings} = job.bands;
    return fromDraws(async (modes, samples, seed) => {
      const measured = rings.measure(modes);
      const best = fitBands(job.bands, job.bands.average(measured)).target;
      const target = mapLikelihood(rings, measured, best);
      // A chain must start strictly inside the bounds.
      const initial = [best.map((value) => 0.99 * value)];
      // One short chain often falls under the limits for a warning. Coverage over all maps checks them.
      const options = {initial, bounds: SCALED_BOUNDS, warmup: 80, samples, seed, onWarning() {}};
      return (await nuts(target, {...options, massMatrix: 'dense'})).samples[0];
    }, job);
  },
};
