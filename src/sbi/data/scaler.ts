import {average, sorted} from '../../core/math/statistics';
import {columnOf, zeros32, zeros64, type Table32, type Table64} from './tables';

/**
 * How one column is standardised: (u − mean) / std, where u is the value itself, or
 * asinh((value − center) / width) for a column with long tails. A constant column has std 0.
 */
export interface Scale {
  mean: number;
  std: number;
  squash?: {center: number; width: number};
}

/** Standardised values are held within this, so that no observation overflows float32. */
const LIMIT = 1e4;
/** Squashing must raise a column's Gaussian log likelihood by this many nats a row. */
const MIN_GAIN = 0.2;
const ROWS_TO_CHOOSE_BY = 2000;

function squashed({squash}: Pick<Scale, 'squash'>, value: number): number {
  return squash ? Math.asinh((value - squash.center) / squash.width) : value;
}

function moments(values: Float64Array, squash?: Scale['squash']): Scale {
  const u = values.map((value) => squashed({squash}, value));
  // Measuring from the first value leaves a constant column with a std of exactly 0.
  const mean = u[0] + average(u.map((value) => value - u[0]));
  const std = Math.sqrt(average(u.map((value) => (value - mean) ** 2)));
  return squash ? {mean, std, squash} : {mean, std};
}

/** ln of the derivative of the standardised value. */
export function logSlope({std, squash}: Scale, value: number): number {
  return -Math.log(std * (squash ? Math.hypot(squash.width, value - squash.center) : 1));
}

/** The squash under which the column is most nearly Gaussian, if any is clearly better than none. */
function chooseSquash(values: Float64Array): Scale['squash'] {
  const score = (squash?: Scale['squash']) => {
    const scale = moments(values, squash);
    return average(values.map((value) => logSlope(scale, value)));
  };
  let best: Scale['squash'];
  let toBeat = score() + MIN_GAIN;
  for (const center of [0, sorted(values)[values.length >> 1]]) {
    const distances = sorted(values.map((value) => Math.abs(value - center)).filter((d) => d > 0));
    for (const share of distances.length > 0 ? [0.02, 0.2, 0.5, 0.8] : []) {
      const squash = {center, width: distances[Math.floor(share * distances.length)]};
      const candidate = score(squash);
      if (candidate > toBeat) [best, toBeat] = [squash, candidate];
    }
  }
  return best;
}

/** One scale a column. Long tails, such as those of counts and rates, are drawn in unless `plain`. */
export function fitScales(data: Table64, plain = false): Scale[] {
  return Array.from({length: data.shape[1]}, (_, j) => {
    const column = columnOf(data, j);
    const stride = Math.ceil(data.shape[0] / ROWS_TO_CHOOSE_BY);
    const squash = plain ? undefined : chooseSquash(column.filter((_, i) => i % stride === 0));
    return moments(column, squash);
  });
}

/** Column j is read with `scales[j % scales.length]`, so that an image needs one for each channel. */
export function standardize(scales: readonly Scale[], data: Table64): Table32 {
  const result = zeros32(data.shape[0], data.shape[1]);
  for (let i = 0; i < data.values.length; i++) {
    const scale = scales[i % scales.length];
    if (scale.std === 0) continue;
    const z = (squashed(scale, data.values[i]) - scale.mean) / scale.std;
    result.values[i] = Math.max(-LIMIT, Math.min(LIMIT, z));
  }
  return result;
}

/** sinh overflows a little beyond this. */
const MAX_SQUASHED = 300;

export function restore(scales: readonly Scale[], data: Table32): Table64 {
  const result = zeros64(data.shape[0], data.shape[1]);
  for (let i = 0; i < data.values.length; i++) {
    const {mean, std, squash} = scales[i % scales.length];
    const u = mean + std * data.values[i];
    result.values[i] = squash
      ? squash.center + squash.width * Math.sinh(Math.max(-MAX_SQUASHED, Math.min(MAX_SQUASHED, u)))
      : u;
  }
  return result;
}
