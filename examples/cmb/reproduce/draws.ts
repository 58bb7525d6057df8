// Table VI and Fig. 13, which come from draws of the targets, and take no Gaussian for granted.
import type * as tf from '@tensorflow/tfjs';
import {bin, extent, mean, range, transpose} from 'd3-array';
import * as bayes from 'tfjs-bayes';
import {PRIOR} from '../sky/cosmology';
import {LEVELS, type MapSet} from '../training';
import {MAPS_PER_CALL} from './predict';

/** `samples` are draws of the weights, and `scale` is the calibration's factor on the covariance. */
type Options = {samples: number; scale: number; seed: number};

/**
 * `[maps][count][3]` draws from the calibrated mixture. Unlike `samplePredictive` it takes many from
 * each pass of the network, since a 99.7% interval needs a thousand.
 */
export async function drawTargets(
  model: tf.LayersModel,
  maps: MapSet,
  count: number,
  {samples, scale, seed}: Options,
): Promise<number[][][]> {
  const [rng, draws] = [new bayes.Rng(seed, 'targets'), [] as number[][][]];
  for (const {xs, ys} of maps.batches(MAPS_PER_CALL)) {
    const tensor = await bayes.sample(model, xs, {samples, seed: rng.seed()});
    const passes = (await tensor.array()) as number[][][];
    for (const used of [xs, tensor]) used.dispose();
    for (const n of ys.keys()) {
      const centres = PRIOR.map((_, i) => mean(passes, (pass) => pass[n][i])!);
      const draw = (packed: number[], noise: Float32Array) =>
        centres.map((centre, i) => {
          const row = PRIOR.length + (i * (i + 1)) / 2;
          let value = packed[i];
          for (let j = 0; j <= i; j++) value += packed[row + j] * noise[j];
          return centre + Math.sqrt(scale) * (value - centre);
        });
      draws.push(range(count).map((t) => draw(passes[t % samples][n], rng.normals(PRIOR.length))));
    }
  }
  return draws;
}

/** The bins' centres, and the share of the values in each, per unit. */
function histogram(values: number[], bins = 40) {
  const [low, high] = extent(values) as [number, number];
  const width = (high - low) / bins;
  const edges = range(1, bins).map((i) => low + i * width);
  const counts = bin().domain([low, high]).thresholds(edges)(values);
  return {
    centres: counts.map((_, i) => low + (i + 0.5) * width),
    density: counts.map(({length}) => length / values.length / width),
  };
}

export async function fromDraws(
  model: tf.LayersModel,
  [test, example]: MapSet[],
  [onTest, onExample]: Options[],
) {
  const maps = test.first(1000);
  const draws = transpose<number[]>(await drawTargets(model, maps, 1500, onTest));
  const coverage = bayes.sampleCoverage(draws, maps.targets, LEVELS);
  const [ofExample] = await drawTargets(model, example, 20_000, onExample);
  return {maps: maps.count, coverage, omegaB: histogram(ofExample.map(([omegaB]) => omegaB))};
}
