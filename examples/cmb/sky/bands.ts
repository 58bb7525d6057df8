import type {BandModel} from './band-fit';
import {cosmologyAt, PRIOR_CENTRE} from './cosmology';
import type {FlatSky} from './flat-sky';
import {Rings} from './rings';
import {temperatureSpectrum} from './spectrum';

/** In ℓ. The acoustic peaks are 300 apart, so this blurs next to nothing. */
const WIDTH = 50;

/** The power spectrum in bands of ℓ, relative to that at the prior's centre. */
export class Bands implements BandModel {
  readonly rings: Rings;
  /** The modes in each band. */
  readonly counts: number[] = [];
  private readonly bandOf: number[];
  /** A ring's share of its band's modes, over its power at the prior's centre. */
  private readonly weights: Float64Array;

  constructor(sky: FlatSky) {
    this.rings = new Rings(sky);
    const slots = Array.from(this.rings.multipoles, (ell) => Math.ceil(ell / WIDTH));
    const filled = [...new Set(slots)];
    this.bandOf = slots.map((slot) => filled.indexOf(slot));
    const modes = this.rings.counts;
    this.bandOf.forEach(
      (band, ring) => (this.counts[band] = (this.counts[band] ?? 0) + modes[ring]),
    );
    this.weights = this.rings
      .expect(temperatureSpectrum(PRIOR_CENTRE))
      .map((power, ring) => modes[ring] / this.counts[this.bandOf[ring]] / power);
  }

  /** Averages a power for each ring into one for each band. */
  average(powers: ArrayLike<number>): number[] {
    const {bandOf, weights} = this;
    const means = this.counts.map(() => 0);
    for (let ring = 0; ring < weights.length; ring++)
      means[bandOf[ring]] += weights[ring] * powers[ring];
    return means;
  }

  expect(target: readonly number[]): number[] {
    return this.average(this.rings.expect(temperatureSpectrum(cosmologyAt(target))));
  }

  /**
   * A map's summary: its mean log band power, then each band's departure from that. Left in every
   * band, the amplitude would swamp the shape.
   */
  summary(modes: Float32Array): number[] {
    const logs = this.average(this.rings.measure(modes)).map(Math.log);
    const total = this.counts.reduce((a, b) => a + b);
    const level = logs.reduce((sum, value, band) => sum + value * this.counts[band], 0) / total;
    return [level, ...logs.map((value) => value - level)];
  }
}
