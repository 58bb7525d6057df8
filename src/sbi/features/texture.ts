// Plain statistics of a large x. A network keeps only what tells it about θ, so damage such as a
// blanked region or shuffled values can vanish from its features. It does not vanish from these.
import {average} from '../../core/math/statistics';
import {fitScales, standardize, type Scale} from '../data/scaler';
import {fromRows, reshape, rowOf, type Table64} from '../data/tables';

export interface Texture {
  /** The shape of x, without axes of length 1. */
  shape: number[];
  /** One for each channel, or one for each value if x is a flat list. */
  scales: Scale[];
}

/** A smaller x has no texture to speak of, and is compared value by value. */
const MIN_TEXTURE_SIZE = 16;
/** Each axis that is long enough is cut into so many slabs. */
const SLABS = 4;
/** A last axis shorter than this holds channels. */
const MIN_AXIS = 5;
/** Rounding alone makes some neighbouring values equal. */
const USUAL_TIES = 0.01;

export function fitTexture(x: Table64, fullShape: number[]): Texture {
  const shape = fullShape.filter((size) => size > 1);
  const last = shape.at(-1) ?? 1;
  const channels = shape.length === 1 || last < MIN_AXIS ? last : 1;
  return {shape, scales: fitScales(reshape(x, channels))};
}

interface Statistic {
  name: string;
  value: number;
}

/** The level, spread and roughness of each slab along one axis, relative to those of the whole. */
function alongAxis(raw: Float64Array, z: Float64Array, shape: number[], axis: number): Statistic[] {
  const length = shape[axis];
  const stride = shape.slice(axis + 1).reduce((a, b) => a * b, 1);
  const slabs = Array.from({length: SLABS}, () => ({count: 0, sum: 0, squares: 0, steps: 0}));
  let ties = 0;
  for (let i = 0; i < z.length; i++) {
    const position = Math.floor(i / stride) % length;
    const slab = slabs[Math.floor((position * SLABS) / length)];
    slab.count++;
    slab.sum += z[i];
    slab.squares += z[i] * z[i];
    if (position > 0) slab.steps += (z[i] - z[i - stride]) ** 2;
    if (position > 1 && raw[i] === raw[i - stride] && raw[i] === raw[i - 2 * stride]) ties++;
  }
  const statistics = slabs.flatMap(({count, sum, squares, steps}, k) => {
    const place = `quarter ${k + 1} along axis ${axis}`;
    const [mean, variance] = [sum / count, Math.max(0, squares / count - (sum / count) ** 2)];
    return [
      {name: `the relative level of ${place}`, value: mean},
      {name: `the relative spread of ${place}`, value: Math.sqrt(variance)},
      {name: `the relative roughness of ${place}`, value: Math.sqrt(steps / count)},
    ];
  });
  const repeated = Math.max(USUAL_TIES, ties / z.length);
  return [
    ...statistics,
    {name: `the share of repeated values along axis ${axis}`, value: repeated},
  ];
}

/** The statistics of one x. */
export function describeTexture({shape, scales}: Texture, raw: Float64Array): Statistic[] {
  const scaled = Float64Array.from(
    standardize(scales, {values: raw, shape: [1, raw.length]}).values,
  );
  const axes = [...shape.keys()].filter((axis) => shape[axis] >= MIN_AXIS);
  if (raw.length < MIN_TEXTURE_SIZE || axes.length === 0) {
    return Array.from(scaled, (value, i) => ({name: `standardised value ${i}`, value}));
  }
  const mean = average(scaled);
  const std = Math.sqrt(average(scaled.map((value) => (value - mean) ** 2)));
  const z = scaled.map((value) => (value - mean) / (std || 1));
  return [
    {name: 'the standardised level', value: mean},
    {name: 'the standardised spread', value: std},
    ...axes.flatMap((axis) => alongAxis(raw, z, shape, axis)),
  ];
}

/** A row of statistics for each row of `x`. */
export function textureTable(texture: Texture, x: Table64): Table64 {
  const valuesOf = (row: number) => describeTexture(texture, rowOf(x, row)).map(({value}) => value);
  return fromRows(Array.from({length: x.shape[0]}, (_, row) => valuesOf(row)));
}
