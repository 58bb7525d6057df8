import {mulAdd, read, rectify, write} from './vector';

// The transforms of Winograd's F(4, 3) at the points 0, ±1, ±2 and ∞ (Lavin and Gray 2016), down
// the rows of an image. Each combines whole rows of `count` floats. Steps between rows are in bytes.

function scaled(x: v128, factor: f32): v128 {
  return f32x4.mul(x, f32x4.splat(factor));
}

/** Six rows of an image into six. */
export function winogradInput(from: usize, to: usize, step: usize, count: usize): void {
  const pitch = count * 4;
  for (let at: usize = 0; at < pitch; at += 16) {
    const left = pitch - at;
    const d1 = read(from + at + pitch, left);
    const d2 = read(from + at + pitch * 2, left);
    const d3 = read(from + at + pitch * 3, left);
    const d4 = read(from + at + pitch * 4, left);
    const even = f32x4.sub(d4, d2);
    const odd = f32x4.sub(d3, d1);
    const even4 = f32x4.sub(d4, scaled(d2, 4));
    const odd4 = f32x4.sub(d3, scaled(d1, 4));
    const four = f32x4.splat(4);
    write(to + at, mulAdd(f32x4.sub(read(from + at, left), d2), four, even), left);
    write(to + at + step, f32x4.add(even4, odd4), left);
    write(to + at + step * 2, f32x4.sub(even4, odd4), left);
    write(to + at + step * 3, f32x4.add(even, f32x4.add(odd, odd)), left);
    write(to + at + step * 4, f32x4.sub(even, f32x4.add(odd, odd)), left);
    const last = f32x4.sub(read(from + at + pitch * 5, left), d3);
    write(to + at + step * 5, f32x4.sub(last, f32x4.mul(odd, four)), left);
  }
}

/** The three rows of a kernel into six. */
export function winogradKernel(from: usize, to: usize, count: usize): void {
  const pitch = count * 4;
  for (let at: usize = 0; at < pitch; at += 16) {
    const left = pitch - at;
    const g0 = read(from + at, left);
    const g1 = read(from + at + pitch, left);
    const g2 = read(from + at + pitch * 2, left);
    const ends = f32x4.add(g0, g2);
    const even = f32x4.add(scaled(g0, 0.25), g2);
    write(to + at, scaled(g0, 0.25), left);
    write(to + at + pitch, scaled(f32x4.add(ends, g1), -1.0 / 6), left);
    write(to + at + pitch * 2, scaled(f32x4.sub(ends, g1), -1.0 / 6), left);
    write(to + at + pitch * 3, scaled(f32x4.add(even, scaled(g1, 0.5)), 1.0 / 6), left);
    write(to + at + pitch * 4, scaled(f32x4.sub(even, scaled(g1, 0.5)), 1.0 / 6), left);
    write(to + at + pitch * 5, g2, left);
  }
}

/** Six rows of products into the first `rows` of four output rows, through a leaky ReLU. */
export function winogradOutput(
  from: usize,
  step: usize,
  to: usize,
  rows: usize,
  count: usize,
  slope: f32,
): void {
  const pitch = count * 4;
  for (let at: usize = 0; at < pitch; at += 16) {
    const left = pitch - at;
    const m1 = read(from + at + step, left);
    const m2 = read(from + at + step * 2, left);
    const m3 = read(from + at + step * 3, left);
    const m4 = read(from + at + step * 4, left);
    const sum1 = f32x4.add(m1, m2);
    const sum2 = f32x4.add(m3, m4);
    const gap1 = f32x4.sub(m1, m2);
    const gap2 = f32x4.sub(m3, m4);
    const y0 = f32x4.add(f32x4.add(read(from + at, left), sum1), sum2);
    const y1 = f32x4.add(gap1, f32x4.add(gap2, gap2));
    const y2 = f32x4.add(sum1, scaled(sum2, 4));
    const y3 = f32x4.add(f32x4.add(gap1, scaled(gap2, 8)), read(from + at + step * 5, left));
    write(to + at, rectify(y0, slope), left);
    if (rows > 1) write(to + at + pitch, rectify(y1, slope), left);
    if (rows > 2) write(to + at + pitch * 2, rectify(y2, slope), left);
    if (rows > 3) write(to + at + pitch * 3, rectify(y3, slope), left);
  }
}
