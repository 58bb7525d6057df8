import {Rng} from 'tfjs-bayes';
import {cosmologyAt, PRIOR} from '../sky/cosmology';
import type {FlatSky} from '../sky/flat-sky';
import {temperatureSpectrum} from '../sky/spectrum';
import {gainsOf, REACH, skyOf, whiteningTaps} from '../sky/whitening-filter';

/** A cut-out comes from a periodic field that is this many pixels wider. */
const MARGIN = 32;

/** Names a batch. The same request always gives the same maps. */
export interface BatchRequest {
  seed: number;
  set: string;
  index: number;
  maps: number;
  /** Pixels along a side of a cut-out, before whitening. */
  size: number;
}

export interface CutOutBatch {
  /** Whitened maps, one after another. */
  pixels: Float32Array;
  shape: [number, number, number, 1];
  /** The parameters, scaled to [−1, 1]. */
  targets: number[][];
}

/** Copies a square of `side` pixels, `offset` in from the corner of a square `field`. */
export function cut(field: Float32Array, offset: number, side: number): Float32Array {
  const width = Math.sqrt(field.length);
  const square = new Float32Array(side ** 2);
  for (let row = 0; row < side; row++) {
    const start = (row + offset) * width + offset;
    square.set(field.subarray(start, start + side), row * side);
  }
  return square;
}

const fields = new Map<number, {sky: FlatSky; gains: Float32Array}>();

/**
 * Filtering the whole field and then cutting gives what `whiten` makes of the cut-out, since the
 * filter never reaches past the cut-out's edge. This order costs no extra transform.
 */
export function whitenedCutOut(target: number[], size: number, rng: Rng): Float32Array {
  const width = size + MARGIN;
  if (!fields.has(size)) {
    fields.set(size, {sky: skyOf(width), gains: gainsOf(whiteningTaps(), width)});
  }
  const {sky, gains} = fields.get(size)!;
  const field = sky.simulate(temperatureSpectrum(cosmologyAt(target)), rng, gains);
  return cut(field, REACH, size - 2 * REACH);
}

export function simulateBatch({seed, set, index, maps, size}: BatchRequest): CutOutBatch {
  const rng = new Rng(seed, 'cut-outs', set, index);
  const side = size - 2 * REACH;
  const targets = Array.from({length: maps}, () => PRIOR.map(() => 2 * rng.uniform() - 1));
  const pixels = new Float32Array(maps * side ** 2);
  targets.forEach((target, n) => pixels.set(whitenedCutOut(target, size, rng), n * side ** 2));
  return {pixels, shape: [maps, side, side, 1], targets};
}
