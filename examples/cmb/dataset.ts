import * as tf from '@tensorflow/tfjs';
import {Rng, type Progress} from 'tfjs-bayes';
import {whitenedCutOut} from './pixels/cut-outs';
import {cosmologyAt, PRIOR} from './sky/cosmology';
import {FlatSky} from './sky/flat-sky';
import {Periodogram} from './sky/periodogram';
import {inputGains, type Preprocessing} from './sky/preprocessing';
import {temperatureSpectrum} from './sky/spectrum';
import {REACH} from './sky/whitening-filter';

export interface SkySettings {
  size: number;
  field: number;
  preprocessing: Preprocessing;
  /** Gives the network a periodogram with this many cells along a side, in place of the pixels. */
  cells?: number;
  /** Gives it whitened cut-outs in place of periodic maps. Their pixels are the paper's size. */
  cutOuts?: boolean;
  seed: number;
}

export const inputSize = ({
  cells,
  cutOuts,
  size,
}: Pick<SkySettings, 'cells' | 'cutOuts' | 'size'>) => cells ?? (cutOuts ? size - 2 * REACH : size);

type Batch = {xs: tf.Tensor; ys: number[][]};

/**
 * Simulated maps, ready for a network, with their parameters scaled to [−1, 1].
 *
 * A map depends only on the settings, the set's name and its index. So a set need not fit in
 * memory: whatever is not kept is simulated again, the same, when it is next wanted.
 */
export class MapSet {
  /** [count][3], uniform over the prior. */
  readonly targets: number[][];
  readonly sky: FlatSky;
  private readonly gains: Float32Array;
  private readonly periodogram?: Periodogram;
  private kept: Float32Array[] = [];

  constructor(
    private readonly settings: SkySettings,
    readonly name: string,
    readonly count: number,
  ) {
    this.sky = new FlatSky(settings.size, settings.field);
    this.gains = inputGains(this.sky, settings.preprocessing);
    if (settings.cells) this.periodogram = new Periodogram(this.sky, this.gains, settings.cells);
    const rng = new Rng(settings.seed, name, 'parameters');
    this.targets = Array.from({length: count}, () => PRIOR.map(() => 2 * rng.uniform() - 1));
  }

  /** The first `count` maps, as a set that shares those kept. */
  first(count: number): MapSet {
    const subset = new MapSet(this.settings, this.name, Math.min(count, this.count));
    subset.kept = this.kept;
    return subset;
  }

  /** A map as the network sees it. */
  map(index: number): Float32Array {
    if (index < this.kept.length) return this.kept[index];
    if (this.settings.cutOuts) {
      return whitenedCutOut(this.targets[index], this.settings.size, this.rngOf(index));
    }
    if (this.periodogram) return this.periodogram.image(this.modes(index));
    return this.sky.simulate(...this.source(index), this.gains);
  }

  /** The same map's modes, in μK. */
  modes(index: number): Float32Array {
    return this.sky.drawModes(...this.source(index));
  }

  private source(index: number): [Float64Array, Rng] {
    const cl = temperatureSpectrum(cosmologyAt(this.targets[index]));
    return [cl, this.rngOf(index)];
  }

  private rngOf(index: number): Rng {
    return new Rng(this.settings.seed, this.name, index);
  }

  /** Simulates one more map ahead of its use, and keeps it. */
  keepNext(): void {
    this.kept.push(this.map(this.kept.length));
  }

  /** `[maps, size, size, 1]` batches, in the order of `targets`. */
  *inputs(batchSize: number): Generator<tf.Tensor> {
    for (const indices of this.chunks(batchSize)) yield this.stack(indices);
  }

  /** The same with their targets. */
  *batches(batchSize: number): Generator<Batch> {
    for (const indices of this.chunks(batchSize)) yield this.batch(indices);
  }

  /** Pass after pass, each in a new order, leaving out the first `skip` batches. */
  *shuffled(batchSize: number, shuffle: Rng, skip = 0): Generator<Batch> {
    for (let step = 0; ;) {
      for (const indices of this.chunks(batchSize, shuffle)) {
        if (step++ >= skip) yield this.batch(indices);
      }
    }
  }

  private batch(indices: number[]): Batch {
    return {xs: this.stack(indices), ys: indices.map((index) => this.targets[index])};
  }

  private *chunks(length: number, shuffle?: Rng): Generator<number[]> {
    const order = Array.from(shuffle?.permutation(this.count) ?? this.targets.keys());
    for (let start = 0; start < this.count; start += length)
      yield order.slice(start, start + length);
  }

  private stack(indices: number[]): tf.Tensor {
    const size = inputSize(this.settings);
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

/** Maps beyond this many bytes are simulated again in each epoch instead of being kept. */
const MEMORY_FOR_MAPS = 2 ** 30;

/** Simulates the maps that are read many times, as far as memory allows. */
export function simulateAhead(
  sets: MapSet[],
  settings: SkySettings,
  onProgress: (progress: Progress) => void,
  bytes = MEMORY_FOR_MAPS,
): void {
  const room = Math.floor(bytes / (inputSize(settings) ** 2 * Float32Array.BYTES_PER_ELEMENT));
  const queue = sets.flatMap((set) => Array<MapSet>(set.count).fill(set)).slice(0, room);
  queue.forEach((set, index) => {
    set.keepNext();
    onProgress({stage: 'simulating', done: index + 1, total: queue.length});
  });
}
