// An estimator answers with confidence whatever it is shown. These checks ask whether a map could have
// come from the model at all, and each is set far out in the tail of simulated maps. Each gives the
// end of a sentence about the map, or undefined if the map passes.
import chiSquareQuantile from '@stdlib/stats-base-dists-chisquare-quantile';
import {mean, sum, variance} from 'd3-array';
import {regress, type fitBands} from '../sky/band-fit';
import type {CutOut} from './cut-out';
import type {FlatSky} from '../sky/flat-sky';

/** The χ² that a simulated map passes once in a million, and for a beam in 50,000. */
const [LEVEL, BEAM_LEVEL] = [1 - 1e-6, 1 - 2e-5];
/** Inside the prior, a map's power is within a factor of 4 of that at the centre. */
const MAX_POWER_RATIO = 10;
/** On a periodic map this ratio is 1, give or take 0.2. */
const MAX_EDGE_STEP = 3;
/** As a share of the power at the spectrum's end. Less does not move an estimate. */
const MAX_NOISE = 0.01;
/** A tile holds about so many independent values. Their count is rough, hence the margin. */
const [TILE_VALUES, TILE_MARGIN] = [100, 1.3];

/** A mask is filled with NaN, or with one value that occurs far more often than any other. */
export function checkMask(map: Float32Array, width: number): string | undefined {
  const place = (at: number) => `row ${Math.floor(at / width)}, column ${at % width}`;
  const masked = (at: number) =>
    `has a mask: it is ${Number(map[at].toPrecision(5))} at ${place(at)}. Masked maps cannot be ` +
    'used, so cut out a clear rectangle.';
  const hole = map.findIndex((value) => !(Math.abs(value) < 1e29));
  if (hole >= 0) return masked(hole);
  const sorted = map.toSorted();
  let [value, most, second] = [NaN, 0, 0];
  for (let start = 0, end = 1; end <= sorted.length; end++) {
    if (sorted[end] === sorted[start]) continue;
    second = Math.max(second, Math.min(most, end - start));
    if (end - start > most) [value, most] = [sorted[start], end - start];
    start = end;
  }
  return second > 0 && most > 4 + 2 * second ? masked(map.indexOf(value)) : undefined;
}

/** @param observed are band powers relative to those at the prior's centre. */
export function checkUnits(observed: number[]): string | undefined {
  const ratio = mean(observed.slice(0, Math.ceil(observed.length / 3)))!;
  if (ratio <= MAX_POWER_RATIO && ratio >= 1 / MAX_POWER_RATIO) return undefined;
  const factor = Math.sqrt(ratio).toPrecision(2);
  return `has ${factor} times the usual amplitude. It must be in μK, and --pixel must be right.`;
}

/** Compares the step across each pair of opposite edges with that between neighbours inside. */
export function isPeriodic(map: Float32Array, size: number): boolean {
  return [
    [size, 1],
    [1, size],
  ].every(([along, across]) => {
    const step = (from: number, to: number) => {
      let sum = 0;
      for (let i = 0; i < size; i++)
        sum += (map[i * along + from * across] - map[i * along + to * across]) ** 2;
      return sum;
    };
    const inside = [0, size / 2, size - 2].reduce((sum, line) => sum + step(line, line + 1), 0) / 3;
    return Math.abs(Math.log(step(0, size - 1) / inside)) <= Math.log(MAX_EDGE_STEP);
  });
}

/** Compares the scatter of the whitened map's power over tiles with what a stationary field gives. */
export function checkEvenness(map: Float32Array, cutOut: CutOut): string | undefined {
  const {height, width, independence} = cutOut;
  const whitened = cutOut.whiten(map);
  const power = cutOut.periodogram(whitened);
  // The square of a mode's power averages three times that of its mean.
  const values = (3 * independence * sum(power) ** 2) / sum(power, (p) => p * p);
  const side = Math.sqrt((TILE_VALUES * height * width) / values);
  const [down, across] = [height, width].map((length) => Math.max(2, Math.round(length / side)));
  const [totals, pixels] = [0, 1].map(() => new Float64Array(down * across));
  whitened.forEach((value, i) => {
    const row = Math.floor((Math.floor(i / width) * down) / height);
    const tile = row * across + Math.floor(((i % width) * across) / width);
    totals[tile] += value * value;
    pixels[tile]++;
  });
  const logs = totals.map((total, tile) => Math.log(total / pixels[tile]));
  const chiSquare = (variance(logs)! * (logs.length - 1) * values) / (2 * logs.length);
  if (chiSquare <= TILE_MARGIN * chiSquareQuantile(LEVEL, logs.length - 1)) return undefined;
  return 'has uneven power from place to place, as if masked, tapered or holding bright sources.';
}

/** White noise stays level past the spectrum's end, where a sky with more multipoles goes on falling. */
export function checkNoiseless(modes: Float32Array, {multipoles}: FlatSky): string | undefined {
  const [last, next, far] = [
    [2400, 2500],
    [2500, 2600],
    [2900, Infinity],
  ].map(([low, high]) => {
    const within = modes.filter((_, mode) => multipoles[mode] > low && multipoles[mode] <= high);
    return within.reduce((sum, value) => sum + value * value, 0) / within.length;
  });
  if (far <= MAX_NOISE * last || far <= 0.6 * next) return undefined;
  const share = (100 * Math.min(1, far / last)).toFixed(0);
  return `is noisy: ${share}% of its power at ℓ = 2450 goes on past ℓ = 2900. Give its level with --noise.`;
}

type Fit = ReturnType<typeof fitBands>;

/** The sign of `shape` in the bands' residuals, beyond what the parameters explain, or 0 if it is in doubt. */
function signOf(shape: number[], {residuals, slopes}: Fit, counts: number[]): number {
  const column = shape.map((value, band) => value * Math.sqrt(counts[band]));
  const withShape = regress(residuals, [...slopes, column]);
  const gain = regress(residuals, slopes).leftOver - withShape.leftOver;
  const isSeen = gain > chiSquareQuantile(BEAM_LEVEL, 1);
  return isSeen ? Math.sign(withShape.coefficients[slopes.length]) : 0;
}

/** @param aliased are the shares that aliases would add to the bands. */
export function checkAliasing(fit: Fit, counts: number[], aliased: number[]): string | undefined {
  if (signOf(aliased, fit, counts) <= 0) return undefined;
  return (
    'has too much power at high ℓ, as if noisy or aliased. Check --noise, --beam and --pixel. If it ' +
    'was projected from a sphere, pass it as FITS with its projection.'
  );
}

/**
 * A beam takes signal in proportion to ℓ². This sees one of 2′, which the fit's χ² does not.
 *
 * @param shares are the parts of each band's power that are signal.
 */
export function checkBeam(
  fit: Fit,
  counts: number[],
  multipoles: number[],
  shares = counts.map(() => 1),
): string | undefined {
  const beam = shares.map((share, band) => share * (multipoles[band] / 1000) ** 2);
  const sign = signOf(beam, fit, counts);
  if (sign === 0) return undefined;
  return sign < 0
    ? 'has too little power at high ℓ, as if smoothed by a beam or a pixel window. Check --beam and --pixel.'
    : 'has too much power at high ℓ, as if noisy. Check --noise, --beam and --pixel.';
}

export function checkFit({chiSquare, residuals: {length}}: Fit): string | undefined {
  if (chiSquare <= chiSquareQuantile(LEVEL, length)) return undefined;
  return (
    `fits no spectrum inside the prior (χ² = ${chiSquare.toFixed(0)} for ${length} bands). ` +
    'Check --pixel, --beam, --noise and --tau.'
  );
}
