import type {FlatSky} from './flat-sky';
import {L_MAX, L_MIN} from './spectrum';

/**
 * A sky's modes, grouped by their multipole. Modes of one multipole share a variance, so each ring's
 * mean power holds all that a map says about the spectrum.
 */
export class Rings {
  /** Ascending, within the spectrum's range. */
  readonly multipoles: Float64Array;
  /** The modes in each ring. */
  readonly counts: Float64Array;
  /** The integer multipole below each ring's, from which C_ℓ is interpolated. */
  private readonly below: Int32Array;
  /** Each mode's ring, or −1. */
  private readonly ringOf: Int32Array;

  constructor(readonly sky: FlatSky) {
    // k² is an integer, which rounding cannot split as it can ℓ.
    const keys = Array.from(sky.multipoles, (ell) => Math.round(((ell * sky.field) / 360) ** 2));
    const live = new Map<number, number>();
    sky.multipoles.forEach((ell, mode) => {
      if (ell >= L_MIN && ell <= L_MAX) live.set(keys[mode], ell);
    });
    const sorted = [...live].sort(([a], [b]) => a - b);
    const index = new Map(sorted.map(([key], ring) => [key, ring]));
    this.multipoles = Float64Array.from(sorted, ([, ell]) => ell);
    this.below = Int32Array.from(this.multipoles, (ell) => Math.min(Math.floor(ell), L_MAX - 1));
    this.ringOf = Int32Array.from(keys, (key) => index.get(key) ?? -1);
    this.counts = new Float64Array(sorted.length);
    for (const ring of this.ringOf) if (ring >= 0) this.counts[ring]++;
  }

  /** Each ring's measured C_ℓ in μK², from modes in μK. */
  measure(modes: Float32Array): Float64Array {
    const {ringOf, counts} = this;
    const {area} = this.sky;
    const power = new Float64Array(counts.length);
    for (let mode = 0; mode < modes.length; mode++) {
      const ring = ringOf[mode];
      if (ring >= 0) power[ring] += (area * modes[mode] * modes[mode]) / counts[ring];
    }
    return power;
  }

  /** What `measure` gives on average under the spectrum `cl`. */
  expect(cl: Float64Array): Float64Array {
    const {multipoles, below} = this;
    const power = new Float64Array(below.length);
    for (let ring = 0; ring < power.length; ring++) {
      const ell = below[ring];
      power[ring] = cl[ell] + (multipoles[ring] - ell) * (cl[ell + 1] - cl[ell]);
    }
    return power;
  }
}
