// A network answers with confidence whatever it is shown. These checks ask whether a map could have
// come from the simulator at all, and each is set far out in the tail of simulated maps.
import chiSquareQuantile from '@stdlib/stats-base-dists-chisquare-quantile';
import {deviation, mean} from 'd3-array';
import {fitBands, regress} from '../sky/band-fit';
import type {Bands} from '../sky/bands';
import type {FlatSky} from '../sky/flat-sky';
import {hartley} from '../sky/hartley';

/** The χ² that a simulated map passes once in a million, and for a beam, one-sided, in 100,000. */
const [LEVEL, BEAM_LEVEL] = [1 - 1e-6, 1 - 2e-5];
/** Inside the prior, a map's power is within a factor of 4 of that at the centre. */
const MAX_POWER_RATIO = 10;
/** On a periodic map this ratio is 1, give or take 0.2. */
const MAX_EDGE_STEP = 3;
/** As a share of the power at the spectrum's end. Less does not move an estimate. */
const MAX_NOISE = 0.01;
/** In pixels. The log of a whitened tile's power scatters by about 0.1, and a mask raises that. */
const [TILE, MAX_TILE_SCATTER] = [16, 0.14];

function checkUnits(modes: Float32Array, bands: Bands): string | undefined {
  const ratio = mean(bands.average(bands.rings.measure(modes)))!;
  if (ratio <= MAX_POWER_RATIO && ratio >= 1 / MAX_POWER_RATIO) return undefined;
  const factor = Math.sqrt(ratio).toPrecision(2);
  return `has ${factor} times the usual amplitude. It must be in μK.`;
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
    return Math.abs(Math.log(step(0, size - 1) / inside)) > Math.log(MAX_EDGE_STEP);
  });
  return jumps
    ? 'is not periodic: its edges differ from the rest, as if cut from a larger sky or tapered.'
    : undefined;
}

function checkEvenness(
  modes: Float32Array,
  gains: Float32Array,
  {size}: FlatSky,
): string | undefined {
  const whitened = modes.map((mode, i) => mode * gains[i]);
  const powers = new Float64Array((size / TILE) ** 2);
  hartley(whitened, size).forEach((value, pixel) => {
    const [row, column] = [Math.floor(pixel / size / TILE), Math.floor((pixel % size) / TILE)];
    powers[(row * size) / TILE + column] += value * value;
  });
  if (deviation(powers.map(Math.log))! <= MAX_TILE_SCATTER) return undefined;
  return 'has uneven power from place to place, as if masked, tapered or holding bright sources.';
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

type Fit = ReturnType<typeof fitBands>;

/** A beam takes power in proportion to ℓ². This sees one of 2′, and the fit's χ² does not. */
function checkBeam({residuals, slopes}: Fit, {counts}: Bands): string | undefined {
  const beam = counts.map((count, band) => (band + 0.5) ** 2 * Math.sqrt(count));
  const withBeam = regress(residuals, [...slopes, beam]);
  const gain = regress(residuals, slopes).leftOver - withBeam.leftOver;
  if (gain <= chiSquareQuantile(BEAM_LEVEL, 1) || withBeam.coefficients[slopes.length] >= 0)
    return undefined;
  return 'has too little power at high ℓ, as if smoothed by a beam or a pixel window.';
}

function checkFit({chiSquare}: Fit, {counts}: Bands): string | undefined {
  if (chiSquare <= chiSquareQuantile(LEVEL, counts.length)) return undefined;
  return `fits no spectrum inside the prior (χ² = ${chiSquare.toFixed(0)} for ${counts.length} bands).`;
}

/**
 * Why a map is unlike the training set, as the end of a sentence about it; undefined if it is like it.
 *
 * @param gains those that whiten the modes.
 */
export function findUnlikeness(
  map: Float32Array,
  modes: Float32Array,
  bands: Bands,
  gains: Float32Array,
): string | undefined {
  const {sky} = bands.rings;
  // One fault often fails several checks. This order names its cause best.
  const plain = checkUnits(modes, bands) ?? checkEdges(map, sky);
  if (plain) return plain;
  const fit = fitBands(bands, bands.rings.measure(modes));
  return (
    checkBeam(fit, bands) ??
    checkEvenness(modes, gains, sky) ??
    checkNoise(modes, sky) ??
    checkFit(fit, bands)
  );
}
