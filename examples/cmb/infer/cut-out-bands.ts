import {mean} from 'd3-array';
import type {BandModel} from '../sky/band-fit';
import {cosmologyAt, HALF_WIDTHS, PRIOR_CENTRE} from '../sky/cosmology';
import {laplacianPower, type CutOut} from './cut-out';
import {noisePower, transfer, type Conditions} from '../sky/instrument';
import {emulator, KNOTS, placeAmongKnots} from '../sky/knots';
import {L_MAX, L_MIN, temperatureSpectrum} from '../sky/spectrum';

/** In ℓ. A small map gets wider bands, two modes across. */
const LEAST_WIDTH = 50;
/** Below this, reionization changes the spectrum's shape as well as its height. */
const LEAST_MULTIPOLE = 60;
/** A band is dropped if more of its power comes from far-off multipoles, or from unmodelled ones. */
const [MAX_LEAKAGE, MAX_UNMODELLED] = [0.1, 0.002];
/** In a projected map, so is one in which aliases add this much. */
const MAX_ALIASED = 0.01;

interface Band {
  /** The modes of the padded square, and their weights in the band's mean. */
  modes: number[];
  weights: number[];
  /** The expected power: from the spectrum around each knot at the prior's centre, and from noise. */
  response: Float64Array;
  noise: number;
}

const fiducial = temperatureSpectrum(PRIOR_CENTRE);
const logFiducial = emulator.logPower(PRIOR_CENTRE);

/** The band powers of a cut-out, and their likelihood under a beam, noise and optical depth. */
export class CutOutBands implements BandModel {
  readonly counts: number[] = [];
  /** The middle of each band. */
  readonly multipoles: number[] = [];
  /** What aliases would add to each band, as a share of its power. */
  readonly aliased: number[] = [];
  private readonly bands: Band[] = [];

  constructor(
    cutOut: CutOut,
    private readonly conditions: Conditions,
  ) {
    const {padded, doubled, height, width, independence} = cutOut;
    const step = Math.max(
      LEAST_WIDTH,
      (2 * 21600) / (Math.sqrt(height * width) * conditions.pixel),
    );
    const top = Math.min(L_MAX, 10800 / conditions.pixel);
    const [gains, wideGains] = [padded, doubled].map(({size}) => laplacianPower(size));
    const signal = wideGains.map((gain, q) => gain * this.signalAt(doubled.multipoles[q]));
    const noise = noisePower(conditions);

    for (let low = LEAST_MULTIPOLE; low + step <= top; low += step) {
      const modes: number[] = [];
      padded.multipoles.forEach((ell, k) => ell >= low && ell < low + step && modes.push(k));
      const aliased = this.aliasedShare(modes, padded.size);
      if (cutOut.isProjected && aliased > MAX_ALIASED) break;
      const image = new Float32Array(gains.length);
      for (const k of modes) {
        image[k] = 1 / (modes.length * gains[k] * (this.signalAt(padded.multipoles[k]) + noise));
      }
      const band = {modes, weights: modes.map((k) => image[k]), noise: 0};
      const [middle, response] = [low + step / 2, new Float64Array(KNOTS.length)];
      let [total, far, unmodelled] = [0, 0, 0];
      cutOut.coupling(image).forEach((share, q) => {
        const [ell, power] = [doubled.multipoles[q], share * signal[q]];
        const [knot, above] = placeAmongKnots(Math.min(ell, L_MAX));
        response[knot] += (1 - above) * power;
        response[knot + 1] += above * power;
        band.noise += share * wideGains[q] * noise;
        total += power;
        if (Math.abs(ell - middle) > 3 * step) far += power;
        if (ell > L_MAX) unmodelled += power;
      });
      total += band.noise;
      if (!(far < MAX_LEAKAGE * total && unmodelled < MAX_UNMODELLED * total)) continue;
      this.bands.push({...band, response});
      this.counts.push(modes.length * independence);
      this.multipoles.push(middle);
      this.aliased.push(aliased);
    }
  }

  /** C_ℓ as observed, at the prior's centre. Past the emulator's end it falls on as it does there. */
  private signalAt(ell: number): number {
    if (ell < L_MIN) return 0;
    const below = Math.min(Math.floor(ell), L_MAX - 1);
    const power = fiducial[below] * (fiducial[below + 1] / fiducial[below]) ** (ell - below);
    return power * transfer(this.conditions, ell);
  }

  /** What the nearest alias along each axis adds to some modes of a square, over their own power. */
  private aliasedShare(modes: number[], size: number): number {
    const step = 21600 / (size * this.conditions.pixel);
    const at = (u: number, v: number) => this.signalAt(step * Math.hypot(u, v));
    return mean(modes, (k) => {
      const [u, v] = [Math.floor(k / size), k % size].map((i) => Math.min(i, size - i));
      return (at(size - u, v) + at(u, size - v)) / (at(u, v) + noisePower(this.conditions));
    })!;
  }

  measure(periodogram: Float32Array): number[] {
    return this.bands.map(({modes, weights}) =>
      modes.reduce((sum, k, i) => sum + weights[i] * periodogram[k], 0),
    );
  }

  /** The spectrum at each knot, over that at the prior's centre. */
  private ratios(target: readonly number[]): Float64Array {
    return emulator.logPower(cosmologyAt(target)).map((log, i) => Math.exp(log - logFiducial[i]));
  }

  private powers(ratios: Float64Array): number[] {
    return this.bands.map(({response, noise}) => {
      let power = noise;
      for (let knot = 0; knot < ratios.length; knot++) power += response[knot] * ratios[knot];
      return power;
    });
  }

  expect(target: readonly number[]): number[] {
    return this.powers(this.ratios(target));
  }

  /** The share of each band's expected power that is signal, not noise. */
  signalShares(target: readonly number[]): number[] {
    return this.expect(target).map((power, band) => 1 - this.bands[band].noise / power);
  }

  /** The log likelihood of `observed`, up to a constant: −½ Σ n (Ĉ/C + ln C) over the bands. */
  likelihood(observed: number[]) {
    const valueAndGradient = (point: Iterable<number>) => {
      const target = [...point];
      const ratios = this.ratios(target);
      const byLogPower = new Float64Array(ratios.length);
      let value = 0;
      this.powers(ratios).forEach((power, band) => {
        const [count, {response}] = [this.counts[band], this.bands[band]];
        value -= (count / 2) * (observed[band] / power + Math.log(power));
        const slope = ((count / 2) * (observed[band] / power - 1)) / power;
        for (let k = 0; k < ratios.length; k++) byLogPower[k] += slope * response[k] * ratios[k];
      });
      const gradient = emulator.gradient(cosmologyAt(target), byLogPower);
      return {value, gradient: gradient.map((slope, i) => slope * HALF_WIDTHS[i])};
    };
    return {valueAndGradient};
  }
}
