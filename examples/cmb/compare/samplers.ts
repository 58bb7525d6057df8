// The two posteriors that come as draws: NPE's, and the exact one by NUTS.
import {join} from 'node:path';
import {setImmediate} from 'node:timers/promises';
import {Rng, type Progress} from 'tfjs-bayes';
import {nuts} from 'tfjs-bayes/inference';
import {savePosterior} from 'tfjs-bayes/node';
import * as sbi from 'tfjs-bayes/sbi';
import {readJson, writeJson} from '../cli/files';
import {momentsOf} from '../infer/estimate';
import {fitBands} from '../sky/band-fit';
import {SCALED_BOUNDS} from '../sky/cosmology';
import type {Gaussians, MapSet} from '../training';
import type {Estimator, Job, Trained} from './estimator';
import {mapLikelihood} from './likelihood';

type Draw = (modes: Float32Array, count: number, seed: number) => Promise<number[][]>;

const [DRAWS_TO_SCORE, DRAWS_TO_PLOT] = [400, 10_000];
const MAPS_PER_CHECKPOINT = 50;

/** The modes in μK. */
const view: Estimator['view'] = ({rings: {sky}}) => ({
  shape: [sky.size, sky.size],
  simulate: (cl, rng) => sky.drawModes(cl, rng),
});

async function report(onProgress: Job['onProgress'], progress: Progress): Promise<void> {
  onProgress(progress);
  await setImmediate(); // The progress bar draws on a timer.
}

/** Scores a posterior as the networks are scored: by the Gaussian with its mean and covariance. */
function fromDraws({folder, onProgress}: Job, draw: Draw): Trained {
  const drawFor = (maps: MapSet, index: number, count: number) =>
    draw(maps.simulate(index), count, new Rng(maps.seed, 'draws', maps.name, index).seed());
  async function predict(maps: MapSet) {
    const path = join(folder, `${maps.name}.json`);
    const kept = readJson<Gaussians>(path) ?? {mean: [], covariance: []};
    while (kept.mean.length < maps.count) {
      const {mean, covariance} = momentsOf(await drawFor(maps, kept.mean.length, DRAWS_TO_SCORE));
      kept.covariance.push(covariance[0]);
      const done = kept.mean.push(mean[0]);
      if (done % MAPS_PER_CHECKPOINT === 0) writeJson(path, kept);
      await report(onProgress, {stage: `sampling ${maps.name}`, done, total: maps.count});
    }
    return kept;
  }
  return {predict, sample: (maps) => drawFor(maps, 0, DRAWS_TO_PLOT)};
}

export const npe: Estimator = {
  label: 'NPE on band powers',
  view,
  async train(job) {
    const {bands, training, onProgress} = job;
    const x: number[][] = [];
    while (x.length < training.count) {
      const done = x.push(bands.summary(training.simulate(x.length)));
      await report(onProgress, {stage: 'simulating', done, total: training.count});
    }
    const options = {seed: training.seed, onProgress};
    const prior = sbi.boxUniform([-1, -1, -1], 1);
    const posterior = await sbi.npe(prior, {theta: training.targets, x}, options);
    await savePosterior(posterior, job.folder);
    return fromDraws(job, (modes, count, seed) =>
      posterior.sample(bands.summary(modes), {count, seed}),
    );
  },
};

export const exact: Estimator = {
  label: 'Exact, by NUTS',
  view,
  train: async (job) =>
    fromDraws(job, async (modes, samples, seed) => {
      const measured = job.bands.rings.measure(modes);
      const best = fitBands(job.bands, job.bands.average(measured)).target;
      const target = mapLikelihood(job.bands.rings, measured, best);
      // A chain must start strictly inside the bounds.
      const initial = [best.map((value) => 0.99 * value)];
      // One short chain often falls under the limits for a warning. Coverage over all maps checks them.
      const options = {initial, bounds: SCALED_BOUNDS, warmup: 80, samples, seed, onWarning() {}};
      return (await nuts(target, {...options, massMatrix: 'dense'})).samples[0];
    }),
};
