import {cosmologyAt, HALF_WIDTHS} from '../sky/cosmology';
import {emulator, KNOTS, placeAmongKnots} from '../sky/knots';
import type {Rings} from '../sky/rings';
import {temperatureSpectrum} from '../sky/spectrum';

/**
 * The log likelihood of a periodic Gaussian map, up to a constant: −½ Σ n (Ĉ/C + ln C), over rings
 * of n modes with the measured power Ĉ.
 *
 * Across a posterior, C stays within a few percent of the best fit, and their ratio is smooth in ℓ.
 * Interpolating that ratio between knots lets the rings be summed once, not at every step.
 *
 * @param best the best fit's parameters, scaled to [−1, 1] like those of `valueAndGradient`.
 */
export function mapLikelihood(rings: Rings, measured: Float64Array, best: number[]) {
  const fitted = rings.expect(temperatureSpectrum(cosmologyAt(best)));
  const logFitted = emulator.logPower(cosmologyAt(best));
  const [modes, power] = [0, 1].map(() => new Float64Array(KNOTS.length));
  rings.multipoles.forEach((ell, ring) => {
    const [below, share] = placeAmongKnots(ell);
    [1 - share, share].forEach((weight, side) => {
      modes[below + side] += weight * rings.counts[ring];
      power[below + side] += (weight * rings.counts[ring] * measured[ring]) / fitted[ring];
    });
  });

  function valueAndGradient(target: Iterable<number>) {
    const cosmology = cosmologyAt([...target]);
    const logs = emulator.logPower(cosmology);
    const byLogPower = new Float64Array(logs.length);
    let value = 0;
    for (let knot = 0; knot < logs.length; knot++) {
      const logRatio = logs[knot] - logFitted[knot];
      const scaled = power[knot] * Math.exp(-logRatio);
      value -= (scaled + modes[knot] * logRatio) / 2;
      byLogPower[knot] = (scaled - modes[knot]) / 2;
    }
    const gradient = emulator.gradient(cosmology, byLogPower);
    return {value, gradient: gradient.map((slope, i) => slope * HALF_WIDTHS[i])};
  }
  return {valueAndGradient};
}
