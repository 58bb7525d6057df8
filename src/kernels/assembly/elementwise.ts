import {leak, read, rectify, write} from './vector';

export function leakyRelu(x: usize, to: usize, count: usize, slope: f32): void {
  for (let at: usize = 0; at < count * 4; at += 16) {
    write(to + at, rectify(read(x + at, count * 4 - at), slope), count * 4 - at);
  }
}

export function leakyReluGradient(x: usize, dy: usize, to: usize, count: usize, slope: f32): void {
  const slopes = f32x4.splat(slope);
  for (let at: usize = 0; at < count * 4; at += 16) {
    const left = count * 4 - at;
    write(to + at, leak(read(x + at, left), read(dy + at, left), slopes), left);
  }
}

/**
 * Adds, subtracts, multiplies or divides (`operation` 0 to 3) into a dense [rows, n] matrix. Each
 * operand's rows are `pitch` bytes apart, and its `flat` flag spreads one value along each row.
 */
export function binary(
  operation: i32,
  a: usize,
  aPitch: usize,
  aFlat: bool,
  b: usize,
  bPitch: usize,
  bFlat: bool,
  to: usize,
  rows: usize,
  n: usize,
): void {
  for (let i: usize = 0; i < rows; i++) {
    for (let at: usize = 0; at < n * 4; at += 16) {
      const left = n * 4 - at;
      const x = aFlat ? v128.load32_splat(a) : read(a + at, left);
      const y = bFlat ? v128.load32_splat(b) : read(b + at, left);
      let value: v128;
      if (operation === 2) value = f32x4.mul(x, y);
      else if (operation === 0) value = f32x4.add(x, y);
      else if (operation === 1) value = f32x4.sub(x, y);
      else value = f32x4.div(x, y);
      write(to + at, value, left);
    }
    a += aPitch;
    b += bPitch;
    to += n * 4;
  }
}
