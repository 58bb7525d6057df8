import type {FlatSky} from './flat-sky';

/** A map's two-dimensional power spectrum as a small image, over |k_x| and |k_y|. */
export class Periodogram {
  private readonly cellOf: Int32Array;
  /** Turns a mode's square into its part of its cell's mean, in units of what is expected. */
  private readonly weights: Float64Array;

  /**
   * @param gains those that whiten the modes.
   * @param cells along a side of the image.
   */
  constructor(
    {size}: FlatSky,
    gains: Float32Array,
    readonly cells: number,
  ) {
    const along = (i: number) =>
      Math.min(cells - 1, Math.floor((2 * cells * Math.min(i, size - i)) / size));
    this.cellOf = Int32Array.from(
      gains,
      (_, mode) => cells * along(Math.floor(mode / size)) + along(mode % size),
    );
    const counts = new Float64Array(cells ** 2);
    gains.forEach((gain, mode) => (counts[this.cellOf[mode]] += Math.sign(gain)));
    const live = counts.reduce((a, b) => a + b);
    this.weights = Float64Array.from(
      gains,
      (gain, mode) => gain && (live * gain ** 2) / counts[this.cellOf[mode]],
    );
  }

  private power(modes: Float32Array): Float32Array {
    const {cellOf, weights} = this;
    const power = new Float32Array(this.cells ** 2);
    for (let mode = 0; mode < modes.length; mode++) {
      power[cellOf[mode]] += weights[mode] * modes[mode] * modes[mode];
    }
    return power;
  }

  /** The log of each cell's power over that at the prior's centre, and 0 in a cell with no signal. */
  image(modes: Float32Array): Float32Array {
    return this.power(modes).map((power) => power && Math.log(power));
  }
}
