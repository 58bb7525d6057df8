import {PRIOR, type Cosmology} from './cosmology';
import emulator from './emulator.json';

export const L_MIN = emulator.lMin;
export const L_MAX = L_MIN + emulator.mean.length - 1;

const coefficients = emulator.coefficients.map((row) => Float64Array.from(row));

function dot(a: Float64Array, b: Float64Array): number {
  let sum = 0;
  for (let i = 0; i < a.length; i++) sum += a[i] * b[i];
  return sum;
}

/** T_0 … T_{nodes−1} at `value`, with the axis mapped to [−1, 1], and their slopes in `value`. */
function chebyshev(axis: (typeof emulator.axes)[number], value: number) {
  const warp = axis.log ? Math.log : Number;
  const span = warp(axis.high) - warp(axis.low);
  const x = (2 * (warp(value) - warp(axis.low))) / span - 1;
  const dx = 2 / span / (axis.log ? value : 1);
  const terms = [1, x];
  const slopes = [0, dx];
  for (let n = 2; n < axis.nodes; n++) {
    terms.push(2 * x * terms[n - 1] - terms[n - 2]);
    slopes.push(2 * dx * terms[n - 1] + 2 * x * slopes[n - 1] - slopes[n - 2]);
  }
  return {terms, slopes};
}

const seriesAt = (cosmology: Cosmology) =>
  emulator.axes.map((axis) => chebyshev(axis, cosmology[axis.name as keyof Cosmology]));

/** Every product of one value from each list, with the last list's index changing fastest. */
function products(lists: number[][]): Float64Array {
  let all = Float64Array.of(1);
  for (const list of lists) {
    const next = new Float64Array(all.length * list.length);
    for (let i = 0; i < all.length; i++) {
      for (let j = 0; j < list.length; j++) next[i * list.length + j] = all[i] * list[j];
    }
    all = next;
  }
  return all;
}

/** Σ factors[i] · rows[i], for an even number of rows. Taking two at once halves the stores. */
function combine(rows: Float64Array[], factors: Float64Array): Float64Array {
  const sum = new Float64Array(rows[0].length);
  for (let i = 0; i < rows.length; i += 2) {
    const first = rows[i];
    const second = rows[i + 1];
    const a = factors[i];
    const b = factors[i + 1];
    for (let j = 0; j < sum.length; j++) sum[j] += a * first[j] + b * second[j];
  }
  return sum;
}

/** Each row's dot product with `vector`, also two at once. */
function project(rows: Float64Array[], vector: Float64Array): Float64Array {
  const dots = new Float64Array(rows.length);
  const {length} = vector;
  for (let i = 0; i < rows.length; i += 2) {
    const first = rows[i];
    const second = rows[i + 1];
    let a = 0;
    let b = 0;
    for (let j = 0; j < length; j++) {
      a += first[j] * vector[j];
      b += second[j] * vector[j];
    }
    dots[i] = a;
    dots[i + 1] = b;
  }
  return dots;
}

function checkInsidePrior(cosmology: Cosmology): void {
  for (const {name, symbol, low, high} of PRIOR) {
    const value = cosmology[name];
    if (!(value >= low && value <= high)) {
      throw new Error(`${symbol} must be in the prior's range [${low}, ${high}], got ${value}.`);
    }
  }
}

/** The emulator that build_emulator.py fits to CAMB, at some integer multipoles. */
export class Emulator {
  private readonly mean: Float64Array;
  private readonly basis: Float64Array[];

  constructor(multipoles: number[]) {
    const pick = (row: number[]) => Float64Array.from(multipoles, (ell) => row[ell - L_MIN]);
    this.mean = pick(emulator.mean);
    this.basis = emulator.basis.map(pick);
  }

  /** ln C_ℓ, for C_ℓ in μK². The fit holds only inside the prior: other parameters are refused. */
  logPower(cosmology: Cosmology): Float64Array {
    checkInsidePrior(cosmology);
    const {mean, basis} = this;
    const logAmplitude = Math.log(cosmology.aS);
    const terms = products(seriesAt(cosmology).map((series) => series.terms));
    const logs = combine(basis, project(coefficients, terms));
    for (let i = 0; i < logs.length; i++) logs[i] += logAmplitude + mean[i];
    return logs;
  }

  /** Given ∂f/∂ln C_ℓ, the gradient of f in ω_b, ω_cdm and A_s. */
  gradient(cosmology: Cosmology, byLogPower: Float64Array): number[] {
    const byTerm = combine(coefficients, project(this.basis, byLogPower));
    const series = seriesAt(cosmology);
    return emulator.axes.map(({name}, axis) => {
      const slopes = products(series.map((one, i) => (i === axis ? one.slopes : one.terms)));
      const throughFactor = name === 'aS' ? byLogPower.reduce((a, b) => a + b) / cosmology.aS : 0;
      return dot(byTerm, slopes) + throughFactor;
    });
  }
}

const everywhere = new Emulator(emulator.mean.map((_, i) => L_MIN + i));

/** The lensed temperature spectrum C_ℓ in μK², indexed by ℓ = 0 … 2500 and zero below ℓ = 2. */
export function temperatureSpectrum(cosmology: Cosmology): Float64Array {
  const logs = everywhere.logPower(cosmology);
  const cl = new Float64Array(L_MAX + 1);
  for (let i = 0; i < logs.length; i++) cl[L_MIN + i] = Math.exp(logs[i]);
  return cl;
}
