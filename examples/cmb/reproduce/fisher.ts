import {inverse, Matrix} from 'ml-matrix';
import {cosmologyAt} from '../sky/cosmology';
import type {FlatSky} from '../sky/flat-sky';
import {temperatureSpectrum} from '../sky/spectrum';

const NUDGE = 0.01;

/** The exact posterior's standard deviations, by the Fisher information, in the scaled parameters. */
export function fisherStd(sky: FlatSky, target: number[]): number[] {
  const slopes = target.map((value, i) => {
    const [below, above] = [-NUDGE, NUDGE].map((step) =>
      sky.modeStd(temperatureSpectrum(cosmologyAt(target.with(i, value + step)))),
    );
    return Array.from(above, (std, k) => (std > 0 ? Math.log(std / below[k]) / (2 * NUDGE) : 0));
  });
  // A real Gaussian mode of standard deviation σ carries 2 ∂ln σ ∂ln σ.
  const byMode = new Matrix(slopes);
  return inverse(byMode.mmul(byMode.transpose()).mul(2)).diag().map(Math.sqrt);
}
