import * as tf from '@tensorflow/tfjs';
import {Rng} from 'tfjs-bayes';
import {cosmologyAt, PRIOR} from '../sky/cosmology';
import {temperatureSpectrum} from '../sky/spectrum';
import type {OnProgress} from './train';
import type {View} from './views';

/** A map in 16 bits, so that the paper's 35,000 fit in 4.3 GB. Rounding adds noise of under 10⁻⁴ σ. */
function pack(map: Float32Array) {
  let largest = Number.MIN_VALUE;
  for (let i = 0; i < map.length; i++) largest = Math.max(largest, Math.abs(map[i]));
  const [levels, unit] = [new Int16Array(map.length), largest / 32767];
  for (let i = 0; i < map.length; i++) levels[i] = Math.floor(map[i] / unit + 0.5);
  return {levels, unit};
}

/** [count][3], uniform over the prior. */
export function targetsOf(seed: number, name: string, count: number): number[][] {
  const rng = new Rng(seed, name, 'parameters');
  return Array.from({length: count}, () => PRIOR.map(() => 2 * rng.uniform() - 1));
}

/**
 * Simulated maps, ready for a network, with their parameters scaled to [−1, 1].
 *
 * A sky depends only on the seed, the set's name and its index. So a set need not fit in memory:
 * whatever is not kept is simulated again, the same, when it is next wanted.
 */
export class MapSet {
  readonly targets: number[][];

  constructor(
    readonly view: View,
    readonly seed: number,
    readonly name: string,
    readonly count: number,
    private readonly kept: ReturnType<typeof pack>[] = [],
  ) {
    this.targets = targetsOf(seed, name, count);
  }

  /** The first `count` maps, as a set that shares those kept. */
  first(count: number): MapSet {
    return new MapSet(this.view, this.seed, this.name, Math.min(count, this.count), this.kept);
  }

  simulate(index: number): Float32Array {
    const cl = temperatureSpectrum(cosmologyAt(this.targets[index]));
    return this.view.simulate(cl, new Rng(this.seed, this.name, index));
  }

  /** Simulates the maps ahead of their use, as far as `bytes` of memory go. */
  keep(onProgress: OnProgress, bytes = Infinity): void {
    const room = bytes / (tf.util.sizeFromShape(this.view.shape) * Int16Array.BYTES_PER_ELEMENT);
    const total = Math.min(this.count, Math.floor(room));
    while (this.kept.length < total) {
      const done = this.kept.push(pack(this.simulate(this.kept.length)));
      onProgress({stage: `simulating ${this.name}`, done, total});
    }
  }

  /** One pass, in the order of `targets`. */
  *batches(batchSize: number) {
    for (const indices of this.chunks(batchSize)) yield this.batch(indices);
  }

  /** Pass after pass, each in a new order, leaving out the first `skip` batches. */
  *shuffled(batchSize: number, shuffle: Rng, skip = 0) {
    for (let step = 0; ;) {
      for (const indices of this.chunks(batchSize, shuffle)) {
        if (step++ >= skip) yield this.batch(indices);
      }
    }
  }

  private *chunks(length: number, shuffle?: Rng): Generator<number[]> {
    const order = Array.from(shuffle?.permutation(this.count) ?? this.targets.keys());
    for (let at = 0; at < this.count; at += length) yield order.slice(at, at + length);
  }

  private batch(indices: number[]) {
    const {shape} = this.view;
    const size = tf.util.sizeFromShape(shape);
    const values = new Float32Array(indices.length * size);
    indices.forEach((index, row) => {
      const {levels, unit} = this.kept[index] ?? pack(this.simulate(index));
      for (let i = 0; i < size; i++) values[row * size + i] = levels[i] * unit;
    });
    const ys = indices.map((index) => this.targets[index]);
    return {xs: tf.tensor(values, [indices.length, ...shape]), ys};
  }
}

export type Splits = Record<'training' | 'validation' | 'test', MapSet>;

/** The paper's split: 70% for training, 10% for validation and 20% for testing. */
export function splitMaps(view: View, seed: number, maps: number): Splits {
  const [validation, test] = [Math.round(0.1 * maps), Math.round(0.2 * maps)];
  return {
    training: new MapSet(view, seed, 'training', maps - validation - test),
    validation: new MapSet(view, seed, 'validation', validation),
    test: new MapSet(view, seed, 'test', test),
  };
}
