import {mulAdd, read, write} from './vector';

/** Few enough rows to stay in cache while each vector of channels visits them. */
const BLOCK: usize = 64;

/** Adds four floats to four doubles. */
function addWide(to: usize, value: v128): void {
  const high = f32x4.shuffle(value, value, 2, 3, 2, 3);
  v128.store(to, f64x2.add(v128.load(to), f64x2.promote_low_f32x4(value)));
  v128.store(to, f64x2.add(v128.load(to, 16), f64x2.promote_low_f32x4(high)), 16);
}

/**
 * Over the rows of two [rows, n] matrices, adds Σ(a − aCentre) to `sums` and
 * Σ(a − aCentre)(b − bCentre) to `dots`. Both hold doubles, n rounded up to a multiple of 4.
 */
export function channelSums(
  a: usize,
  aCentre: usize,
  b: usize,
  bCentre: usize,
  rows: usize,
  n: usize,
  sums: usize,
  dots: usize,
): void {
  const pitch = n * 4;
  for (let first: usize = 0; first < rows; first += BLOCK) {
    const end = min(first + BLOCK, rows) * pitch;
    for (let j: usize = 0; j < pitch; j += 16) {
      const left = pitch - j;
      const aShift = read(aCentre + j, left);
      const bShift = read(bCentre + j, left);
      let sum = f32x4.splat(0);
      let dot = sum;
      for (let at = first * pitch + j; at < end; at += pitch) {
        const value = f32x4.sub(read(a + at, left), aShift);
        sum = f32x4.add(sum, value);
        dot = mulAdd(value, f32x4.sub(read(b + at, left), bShift), dot);
      }
      addWide(sums + j * 2, sum);
      addWide(dots + j * 2, dot);
    }
  }
}

/** to = (x − centre)·scale + shift, plus y·yScale if there is a y. Coefficients are per channel. */
export function channelAffine(
  x: usize,
  centre: usize,
  scale: usize,
  shift: usize,
  y: usize,
  yScale: usize,
  to: usize,
  rows: usize,
  n: usize,
): void {
  const pitch = n * 4;
  for (let line: usize = 0; line < rows * pitch; line += pitch) {
    for (let j: usize = 0; j < pitch; j += 16) {
      const left = pitch - j;
      const at = line + j;
      const centred = f32x4.sub(read(x + at, left), read(centre + j, left));
      let value = mulAdd(centred, read(scale + j, left), read(shift + j, left));
      if (y) value = mulAdd(read(y + at, left), read(yScale + j, left), value);
      write(to + at, value, left);
    }
  }
}
