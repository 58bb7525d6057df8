import type {Rng} from 'tfjs-bayes';
import {hartley} from './hartley';

/**
 * A periodic square patch of sky. A Gaussian map on it is a sum of independent real modes, one for
 * each wave vector k, of variance C_ℓ / area at ℓ = |k|. Maps and modes are row-major.
 */
export class FlatSky {
  /** In steradians. */
  readonly area: number;
  /** The multipole ℓ of each mode. */
  readonly multipoles: Float64Array;

  /**
   * @param size pixels along a side.
   * @param field degrees along a side.
   */
  constructor(
    readonly size: number,
    readonly field: number,
  ) {
    if (!Number.isInteger(size) || size < 2) {
      throw new Error(`FlatSky: size must be an integer ≥ 2, got ${size}.`);
    }
    if (!Number.isFinite(field) || field <= 0) {
      throw new Error(`FlatSky: field must be a positive number of degrees, got ${field}.`);
    }
    this.area = ((field * Math.PI) / 180) ** 2;
    const wavenumber = (index: number) => (Math.min(index, size - index) * 360) / field;
    this.multipoles = Float64Array.from({length: size * size}, (_, mode) =>
      Math.hypot(wavenumber(Math.floor(mode / size)), wavenumber(mode % size)),
    );
  }

  /** Each mode's standard deviation. C_ℓ is interpolated linearly from ℓ = 2 to its last value. */
  modeStd(cl: Float64Array): Float32Array {
    const {multipoles, area} = this;
    const lMax = cl.length - 1;
    const std = new Float32Array(multipoles.length);
    for (let mode = 0; mode < std.length; mode++) {
      const ell = multipoles[mode];
      if (ell < 2 || ell > lMax) continue;
      const below = Math.min(Math.floor(ell), lMax - 1);
      std[mode] = Math.sqrt((cl[below] + (ell - below) * (cl[below + 1] - cl[below])) / area);
    }
    return std;
  }

  /**
   * A Gaussian map in μK, for `cl` in μK² indexed by ℓ.
   *
   * @param gains gives what `filter(map, gains)` would, without its two transforms.
   */
  simulate(cl: Float64Array, rng: Rng, gains?: Float32Array): Float32Array {
    return hartley(this.drawModes(cl, rng, gains), this.size);
  }

  /** The modes of the map that `simulate` gives. */
  drawModes(cl: Float64Array, rng: Rng, gains?: Float32Array): Float32Array {
    const std = this.modeStd(cl);
    const modes = rng.normals(std.length);
    for (let i = 0; i < modes.length; i++) modes[i] *= gains ? std[i] * gains[i] : std[i];
    return modes;
  }

  /** A map's modes. `area` times the square of one is an unbiased estimate of its C_ℓ. */
  modes(map: Float32Array): Float32Array {
    const {size} = this;
    if (map.length !== size * size) {
      throw new Error(`FlatSky: a map must have ${size}×${size} pixels, got ${map.length}.`);
    }
    return hartley(map, size).map((mode) => mode / map.length);
  }

  /** The map with each mode multiplied by its gain. */
  filter(map: Float32Array, gains: Float32Array): Float32Array {
    const filtered = this.modes(map).map((mode, i) => mode * gains[i]);
    return hartley(filtered, this.size);
  }
}
