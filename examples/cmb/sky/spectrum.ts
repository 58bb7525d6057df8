import {PRIOR, type Cosmology} from './cosmology';
import emulator from './emulator.json';

export const L_MIN = emulator.lMin;
const L_MAX = L_MIN + emulator.mean.length - 1;

const mean = Float64Array.from(emulator.mean);
const coefficients = emulator.coefficients.map((row) => Float64Array.from(row));
/** Every component's value at one ℓ. */
const basisAt = emulator.mean.map((_, i) => Float64Array.from(emulator.basis, (row) => row[i]));

function dot(a: Float64Array, b: Float64Array): number {
  let sum = 0;
  for (let i = 0; i < a.length; i++) sum += a[i] * b[i];
  return sum;
}

/** T_0 … T_{nodes−1} at `value`, with the axis mapped to [−1, 1]. */
function chebyshev(axis: (typeof emulator.axes)[number], value: number): number[] {
  const warp = axis.log ? Math.log : Number;
  const x = (2 * (warp(value) - warp(axis.low))) / (warp(axis.high) - warp(axis.low)) - 1;
  const terms = [1, x];
  for (let n = 2; n < axis.nodes; n++) terms.push(2 * x * terms[n - 1] - terms[n - 2]);
  return terms;
}

function checkInsidePrior(cosmology: Cosmology): void {
  for (const {name, symbol, low, high} of PRIOR) {
    const value = cosmology[name];
    if (!(value >= low && value <= high)) {
      throw new Error(`${symbol} must be in the prior's range [${low}, ${high}], got ${value}.`);
    }
  }
}

/**
 * The lensed temperature spectrum C_ℓ in μK², indexed by ℓ = 0 … 2500 and zero below ℓ = 2.
 *
 * It evaluates the emulator that build_emulator.py fits to CAMB, which holds only inside the prior:
 * other parameters are refused.
 */
export function temperatureSpectrum(cosmology: Cosmology): Float64Array {
  checkInsidePrior(cosmology);
  const products = emulator.axes
    .map((axis) => chebyshev(axis, cosmology[axis.name as keyof Cosmology]))
    .reduce((outer, inner) => outer.flatMap((a) => inner.map((b) => a * b)));
  const terms = Float64Array.from(products);
  const weights = Float64Array.from(coefficients, (row) => dot(row, terms));

  const cl = new Float64Array(L_MAX + 1);
  for (let i = 0; i < mean.length; i++) {
    cl[L_MIN + i] = cosmology.aS * Math.exp(mean[i] + dot(basisAt[i], weights));
  }
  return cl;
}
