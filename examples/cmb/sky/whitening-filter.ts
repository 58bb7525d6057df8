// Whitening that can be done to a cut-out: a short filter, used only where it fits inside the map.
import {regress} from './band-fit';
import {PRIOR_CENTRE} from './cosmology';
import {FlatSky} from './flat-sky';
import {PAPER_CONDITIONS} from './instrument';
import {L_MAX, temperatureSpectrum} from './spectrum';

/** The filter reaches this many pixels each way, so a whitened map lacks as many at each edge. */
export const REACH = 4;
const OFFSETS = Array.from({length: 2 * REACH + 1}, (_, i) => i - REACH);
/** The side of the grid of wave vectors that the filter is fitted on. */
const FIT_SIZE = 64;

/** A square of the paper's pixels. */
export const skyOf = (size: number) => new FlatSky(size, (size * PAPER_CONDITIONS.pixel) / 60);

type Taps = number[][];

/** The gain of each mode of a periodic square. The taps are even in both axes, so it is real. */
export function gainsOf(taps: Taps, size: number): Float32Array {
  const cosines = Array.from({length: size}, (_, k) =>
    OFFSETS.map((offset) => Math.cos((2 * Math.PI * k * offset) / size)),
  );
  const dot = (a: number[], b: number[]) => a.reduce((sum, value, i) => sum + value * b[i], 0);
  const byRow = cosines.map((across) => taps.map((row) => dot(row, across)));
  return Float32Array.from(cosines.flatMap((down) => byRow.map((rows) => dot(down, rows))));
}

/** Every filter that has the square's symmetries and ignores a map's mean is a sum of these. */
function symmetricBasis(): Taps[] {
  const pairs = OFFSETS.flatMap((far) => OFFSETS.map((near) => [far, near]));
  return pairs
    .filter(([far, near]) => far > 0 && near >= 0 && near <= far)
    .map(([far, near]) => {
      const isOn = (i: number, j: number) => Math.abs(i) === far && Math.abs(j) === near;
      const taps = OFFSETS.map((i) => OFFSETS.map((j) => Number(isOn(i, j) || isOn(j, i))));
      taps[REACH][REACH] = -taps.flat().reduce((a, b) => a + b);
      return taps;
    });
}

/** The least-squares filter that gives every mode the same power at the prior's centre. */
export function whiteningTaps(): Taps {
  const sky = skyOf(FIT_SIZE);
  const cl = temperatureSpectrum(PRIOR_CENTRE);
  // The spectrum is held level past its end, or nothing would bound the gain there.
  const std = sky.multipoles.map(
    (ell) => FIT_SIZE * Math.sqrt(cl[Math.min(Math.round(ell), L_MAX)] / sky.area),
  );
  const basis = symmetricBasis();
  const columns = basis.map((taps) => [...gainsOf(taps, FIT_SIZE)].map((gain, k) => gain * std[k]));
  const {coefficients} = regress(Array(std.length).fill(1), columns);
  return basis[0].map((row, i) =>
    row.map((_, j) => basis.reduce((sum, taps, n) => sum + coefficients[n] * taps[i][j], 0)),
  );
}

/** A square map in μK, whitened. Its side is shorter by twice `REACH`. */
export function whiten(map: Float32Array, size: number, taps: Taps): Float32Array {
  const inner = size - 2 * REACH;
  return new Float32Array(inner ** 2).map((_, at) => {
    const corner = Math.floor(at / inner) * size + (at % inner);
    let sum = 0;
    for (let i = 0; i < taps.length; i++) {
      for (let j = 0; j < taps.length; j++) sum += taps[i][j] * map[corner + i * size + j];
    }
    return sum;
  });
}
