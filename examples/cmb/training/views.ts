// The forms in which a network is given a simulated sky.
import type {Rng} from 'tfjs-bayes';
import {FlatSky} from '../sky/flat-sky';
import {Periodogram} from '../sky/periodogram';
import {inputGains, type Preprocessing} from '../sky/preprocessing';
import {L_MAX} from '../sky/spectrum';
import {gainsOf, REACH, skyOf, whiteningTaps} from '../sky/whitening-filter';

export interface View {
  shape: number[];
  /** One sky with the spectrum `cl`. */
  simulate(cl: Float64Array, rng: Rng): Float32Array;
}

export interface SkySettings {
  size: number;
  field: number;
  preprocessing: Preprocessing;
  /** Gives the network a periodogram with this many cells along a side, in place of the pixels. */
  cells?: number;
  /** Gives it whitened cut-outs in place of periodic maps. Their pixels are the paper's size. */
  cutOuts?: boolean;
}

export function viewOf({size, field, preprocessing, cells, cutOuts}: SkySettings): View {
  if (cutOuts) return cutOutView(size);
  const sky = new FlatSky(size, field);
  const gains = inputGains(sky, preprocessing);
  if (!cells) return {shape: [size, size, 1], simulate: (cl, rng) => sky.simulate(cl, rng, gains)};
  const power = new Periodogram(sky, gains, cells);
  return {shape: [cells, cells, 1], simulate: (cl, rng) => power.image(sky.drawModes(cl, rng))};
}

/** A cut-out comes from a periodic field that is this many pixels wider. */
const MARGIN = 32;

/**
 * What `whiten` makes of a cut-out. Filtering the whole field first gives the same, since the filter
 * never reaches past the cut-out's edge, and it costs no extra transform.
 */
export function cutOutView(size: number): View {
  const [width, side] = [size + MARGIN, size - 2 * REACH];
  const [sky, gains] = [skyOf(width), gainsOf(whiteningTaps(), width)];
  function simulate(cl: Float64Array, rng: Rng) {
    const [field, square] = [sky.simulate(cl, rng, gains), new Float32Array(side ** 2)];
    for (let row = 0; row < side; row++) {
      const start = (row + REACH) * width + REACH;
      square.set(field.subarray(start, start + side), row * side);
    }
    return square;
  }
  return {shape: [side, side, 1], simulate};
}

/**
 * A real sky has power past the emulator's last multipole, and the paper's has none. This gives about
 * half of the skies a tail of random height, slope and length, so that a network learns to ignore it.
 */
export function withRandomTails({shape, simulate}: View): View {
  function extended(cl: Float64Array, rng: Rng) {
    const last = Math.max(L_MAX, Math.round(L_MAX + 1000 * (2 * rng.uniform() - 1)));
    const [height, decay] = [cl[L_MAX] * Math.exp(0.5 * rng.normal()), 200 + 400 * rng.uniform()];
    const longer = new Float64Array(last + 1);
    longer.set(cl);
    for (let ell = L_MAX + 1; ell <= last; ell++) {
      longer[ell] = height * Math.exp((L_MAX - ell) / decay);
    }
    return longer;
  }
  return {shape, simulate: (cl, rng) => simulate(extended(cl, rng), rng)};
}
