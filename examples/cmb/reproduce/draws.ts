import type * as tf from '@tensorflow/tfjs';
import {bin, extent} from 'd3-array';
import * as bayes from 'tfjs-bayes';
import {PRIOR} from '../sky/cosmology';

interface DrawOptions {
  /** Draws of the weights, and of the targets. */
  samples: number;
  count: number;
  /** The calibration's factor on the covariance. */
  scale: number;
  seed: number;
}

/**
 * `[count][maps][3]` draws from the calibrated mixture. Unlike `samplePredictive` it takes many from
 * each pass of the network, since a 99.7% interval needs a thousand. It disposes `x`.
 */
export async function drawsOfTargets(
  model: tf.LayersModel,
  x: tf.Tensor,
  {samples, count, scale, seed}: DrawOptions,
): Promise<number[][][]> {
  const tensor = await bayes.sample(model, x, {samples, seed}).finally(() => x.dispose());
  const passes = (await tensor.array()) as number[][][];
  tensor.dispose();
  const centres = passes[0].map((_, n) =>
    PRIOR.map((_, i) => passes.reduce((sum, pass) => sum + pass[n][i], 0) / samples),
  );
  const rng = new bayes.Rng(seed, 'targets');
  return Array.from({length: count}, (_, t) =>
    passes[t % samples].map((packed, n) => {
      const noise = PRIOR.map(() => rng.normal());
      return centres[n].map((centre, i) => {
        const row = PRIOR.length + (i * (i + 1)) / 2;
        let value = packed[i];
        for (let j = 0; j <= i; j++) value += packed[row + j] * noise[j];
        return centre + Math.sqrt(scale) * (value - centre);
      });
    }),
  );
}

/** The bins' centres, and the share of the values in each, per unit. */
export function histogram(values: number[], bins = 40) {
  const [low, high] = extent(values) as [number, number];
  const width = (high - low) / bins;
  const edges = Array.from({length: bins - 1}, (_, i) => low + (i + 1) * width);
  const counts = bin().domain([low, high]).thresholds(edges)(values);
  return {
    centres: counts.map((_, i) => low + (i + 0.5) * width),
    density: counts.map(({length}) => length / values.length / width),
  };
}
