import type * as tfl from '@tensorflow/tfjs-layers';
import {stochasticLayersOf} from '../../layers/stochastic';
import {Rng} from '../../core/random/rng';

/** Restarts each layer's noise from `seed` and `keys`, its position in the model and its own seed. */
export function seedNoise(
  model: tfl.LayersModel,
  seed: number,
  ...keys: (string | number)[]
): void {
  stochasticLayersOf(model).forEach((layer, position) => {
    layer.noise = new Rng(seed, ...keys, position, layer.seed ?? '');
  });
}

/** Runs `action` under the same noise every time, and leaves the training noise where it was. */
export async function underFixedNoise<T>(
  model: tfl.LayersModel,
  seed: number,
  action: () => Promise<T>,
): Promise<T> {
  const layers = stochasticLayersOf(model);
  const streams = layers.map((layer) => layer.noise);
  seedNoise(model, seed, 'validation');
  try {
    return await action();
  } finally {
    layers.forEach((layer, i) => (layer.noise = streams[i]));
  }
}
