import * as tf from '@tensorflow/tfjs';
import {Rng} from 'tfjs-bayes';
import {cosmologyAt, PRIOR} from './sky/cosmology';
import {FlatSky} from './sky/flat-sky';
import {inputGains, type Preprocessing} from './sky/preprocessing';
import {temperatureSpectrum} from './sky/spectrum';

export interface SkySettings {
  size: number;
  field: number;
  preprocessing: Preprocessing;
  seed: number;
}

/**
 * Simulated maps, ready for a network, with their parameters scaled to [−1, 1].
 *
 * A map depends only on the settings, the set's name and its index. So a set need not fit in
 * memory: whatever is not kept is simulated again, the same, when it is next wanted.
 */
export class MapSet {
  /** [count][3], uniform over the prior. */
  readonly targets: number[][];
  private readonly sky: FlatSky;
  private readonly gains: Float32Array;
  private readonly kept: Float32Array[] = [];

  constructor(
    private readonly settings: SkySettings,
    readonly name: string,
    readonly count: number,
  ) {
    this.sky = new FlatSky(settings.size, settings.field);
    this.gains = inputGains(this.sky, settings.preprocessing);
    const rng = new Rng(settings.seed, name, 'parameters');
    this.targets = Array.from({length: count}, () => PRIOR.map(() => 2 * rng.uniform() - 1));
  }

  map(index: number): Float32Array {
    if (index < this.kept.length) return this.kept[index];
    const cl = temperatureSpectrum(cosmologyAt(this.targets[index]));
    return this.sky.simulate(cl, new Rng(this.settings.seed, this.name, index), this.gains);
  }

  /** Simulates one more map ahead of its use, and keeps it. */
  keepNext(): void {
    this.kept.push(this.map(this.kept.length));
  }

  /** `[maps, size, size, 1]` batches, in the order of `targets`. */
  *inputs(batchSize: number): Generator<tf.Tensor> {
    for (const indices of this.chunks(batchSize)) yield this.stack(indices);
  }

  /** One epoch of batches with their targets. */
  *batches(batchSize: number, shuffle?: Rng): Generator<{xs: tf.Tensor; ys: number[][]}> {
    for (const indices of this.chunks(batchSize, shuffle)) {
      yield {xs: this.stack(indices), ys: indices.map((index) => this.targets[index])};
    }
  }

  private *chunks(length: number, shuffle?: Rng): Generator<number[]> {
    const order = Array.from(shuffle?.permutation(this.count) ?? this.targets.keys());
    for (let start = 0; start < this.count; start += length)
      yield order.slice(start, start + length);
  }

  private stack(indices: number[]): tf.Tensor {
    const {size} = this.sky;
    const pixels = new Float32Array(indices.length * size * size);
    indices.forEach((index, row) => pixels.set(this.map(index), row * size * size));
    return tf.tensor(pixels, [indices.length, size, size, 1]);
  }
}

export type Splits = Record<'training' | 'validation' | 'test', MapSet>;

/** The paper's split: 70% for training, 10% for validation and 20% for testing. */
export function splitMaps(settings: SkySettings, maps: number): Splits {
  const validation = Math.round(0.1 * maps);
  const test = Math.round(0.2 * maps);
  return {
    training: new MapSet(settings, 'training', maps - validation - test),
    validation: new MapSet(settings, 'validation', validation),
    test: new MapSet(settings, 'test', test),
  };
}
