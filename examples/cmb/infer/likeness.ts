// A network answers with confidence whatever it is shown. These checks ask whether a map could have
// come from the simulator at all, and each fails a simulated map about once in a million.
import chiSquareQuantile from '@stdlib/stats-base-dists-chisquare-quantile';
import {fitBands, regress} from '../sky/band-fit';
import type {Bands} from '../sky/bands';
import type {FlatSky} from '../sky/flat-sky';

const LEVEL = 1 - 1e-6;
/** Inside the prior, a map's power is within a factor of 4 of that at the centre. */
const MAX_POWER_RATIO = 10;
/** On a periodic map this ratio is 1, give or take 0.2. */
const MAX_EDGE_STEP = 3;
/** As a share of the power at the spectrum's end. Less does not move an estimate. */
const MAX_NOISE = 0.01;

function checkUnits(level: number): string | undefined {
  if (Math.abs(level) <= Math.log(MAX_POWER_RATIO)) return undefined;
  const factor = Math.exp(level / 2).toPrecision(2);
  return `has ${factor} times the usual amplitude. It must be in μK, and not smoothed.`;
}

/** Compares the step across each pair of opposite edges with that between neighbours inside. */
function checkEdges(map: Float32Array, {size}: FlatSky): string | undefined {
  const jumps = [
    [size, 1],
    [1, size],
  ].some(([along, across]) => {
    const step = (from: number, to: number) => {
      let sum = 0;
      for (let i = 0; i < size; i++)
        sum += (map[i * along + from * across] - map[i * along + to * across]) ** 2;
      return sum;
    };
    const inside = [0, size / 2, size - 2].reduce((sum, line) => sum + step(line, line + 1), 0) / 3;
    return step(0, size - 1) > MAX_EDGE_STEP * inside;
  });
  return jumps
    ? 'is not periodic: its opposite edges do not join, as if cut from a larger sky.'
    : undefined;
}

/** White noise stays level past the spectrum's end, where a sky with more multipoles goes on falling. */
function checkNoise(modes: Float32Array, {multipoles}: FlatSky): string | undefined {
  const [last, next, far] = [
    [2400, 2500],
    [2500, 2600],
    [2900, Infinity],
  ].map(([low, high]) => {
    const within = modes.filter((_, mode) => multipoles[mode] > low && multipoles[mode] <= high);
    return within.reduce((sum, value) => sum + value * value, 0) / within.length;
  });
  if (far <= MAX_NOISE * last || far <= 0.6 * next) return undefined;
  return `is noisy: ${(100 * Math.min(1, far / last)).toFixed(0)}% of its power at ℓ = 2450 goes on past ℓ = 2900.`;
}

function checkSpectrum(modes: Float32Array, bands: Bands): string | undefined {
  const {rings, counts} = bands;
  const {residuals, slopes, chiSquare} = fitBands(bands, rings.measure(modes));
  // A beam takes power in proportion to ℓ². A slight one biases the estimate before χ² can see it.
  const beam = counts.map((count, band) => (band + 0.5) ** 2 * Math.sqrt(count));
  const withBeam = regress(residuals, [...slopes, beam]);
  const gain = regress(residuals, slopes).leftOver - withBeam.leftOver;
  if (gain > chiSquareQuantile(LEVEL, 1) && withBeam.coefficients[slopes.length] < 0) {
    return 'has too little power at high ℓ, as if smoothed by a beam or a pixel window.';
  }
  if (chiSquare <= chiSquareQuantile(LEVEL, counts.length)) return undefined;
  return `fits no spectrum inside the prior (χ² = ${chiSquare.toFixed(0)} for ${counts.length} bands).`;
}

/** Why a map is unlike the training set, as the end of a sentence about it; undefined if it is like it. */
export function findUnlikeness(
  map: Float32Array,
  modes: Float32Array,
  bands: Bands,
): string | undefined {
  const {sky} = bands.rings;
  const [level] = bands.summary(modes);
  return (
    checkEdges(map, sky) ??
    checkUnits(level) ??
    checkNoise(modes, sky) ??
    checkSpectrum(modes, bands)
  );
}
