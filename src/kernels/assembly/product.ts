import {larger, leak, mulAdd, read, write} from './vector';

const ACCUMULATE = 1;
const POOL = 2;

/** Copies `width` columns of B into panels of [k][8], so that a tile reads memory in order. */
function pack(b: usize, down: usize, across: usize, k: usize, width: usize, to: usize): void {
  for (let column: usize = 0; column < width; column += 8) {
    const count = min<usize>(width - column, 8);
    let from = b + column * across;
    for (const end = to + k * 32; to < end; to += 32) {
      if (count == 8 && across == 4) {
        v128.store(to, v128.load(from));
        v128.store(to, v128.load(from, 16), 16);
      } else if (count == 8) {
        v128.store(to, gather(from, across));
        v128.store(to, gather(from + across * 4, across), 16);
      } else {
        v128.store(to, f32x4.splat(0));
        v128.store(to, f32x4.splat(0), 16);
        for (let j: usize = 0; j < count; j++) store<f32>(to + j * 4, load<f32>(from + j * across));
      }
      from += down;
    }
  }
}

function gather(from: usize, step: usize): v128 {
  const pair = v128.load32_lane(from + step, v128.load32_zero(from), 1);
  return v128.load32_lane(from + step * 3, v128.load32_lane(from + step * 2, pair, 2), 3);
}

/** Stores four columns of one row of C. */
function finish(sum: v128, to: usize, left: usize, bias: v128, slope: f32, mode: i32): void {
  sum = f32x4.add(sum, mode == ACCUMULATE ? read(to, left) : bias);
  if (slope == 0) sum = f32x4.pmax(sum, f32x4.splat(0));
  else if (slope != 1) sum = leak(sum, sum, f32x4.splat(slope));
  write(to, sum, left);
}

/** Four rows of C, eight columns at a time: as many sums as 16 vector registers can hold. */
function strip(
  a: usize,
  rows: usize,
  count: usize,
  columns: usize,
  k: usize,
  panel: usize,
  width: usize,
  c: usize,
  pitch: usize,
  bias: usize,
  slope: f32,
  mode: i32,
): void {
  const a0 = a + load<usize>(rows);
  const a1 = count > 1 ? a + load<usize>(rows, 4) : a0;
  const a2 = count > 2 ? a + load<usize>(rows, 8) : a0;
  const a3 = count > 3 ? a + load<usize>(rows, 12) : a0;
  const end = columns + k * 4;
  const zero = f32x4.splat(0);
  for (let at: usize = 0; at < width * 4; at += 32) {
    let l0 = zero,
      l1 = zero,
      l2 = zero,
      l3 = zero;
    let r0 = zero,
      r1 = zero,
      r2 = zero,
      r3 = zero;
    let column = columns;
    do {
      const offset = load<usize>(column);
      const l = v128.load(panel);
      const r = v128.load(panel, 16);
      let x = v128.load32_splat(a0 + offset);
      l0 = mulAdd(x, l, l0);
      r0 = mulAdd(x, r, r0);
      x = v128.load32_splat(a1 + offset);
      l1 = mulAdd(x, l, l1);
      r1 = mulAdd(x, r, r1);
      x = v128.load32_splat(a2 + offset);
      l2 = mulAdd(x, l, l2);
      r2 = mulAdd(x, r, r2);
      x = v128.load32_splat(a3 + offset);
      l3 = mulAdd(x, l, l3);
      r3 = mulAdd(x, r, r3);
      panel += 32;
      column += 4;
    } while (column != end);

    // The left four columns, then the right four.
    for (let half = at; half < min(at + 32, width * 4); half += 16) {
      const left = width * 4 - half;
      const shift = bias ? read(bias + half, left) : zero;
      const to = c + half;
      if (mode == POOL) l0 = larger(larger(l0, l1), larger(l2, l3));
      finish(l0, to, left, shift, slope, mode);
      if (mode != POOL) {
        if (count > 1) finish(l1, to + pitch, left, shift, slope, mode);
        if (count > 2) finish(l2, to + pitch * 2, left, shift, slope, mode);
        if (count > 3) finish(l3, to + pitch * 3, left, shift, slope, mode);
      }
      l0 = r0;
      l1 = r1;
      l2 = r2;
      l3 = r3;
    }
  }
}

/**
 * C = leakyRelu(A·B + bias), for a dense [m, n] C.
 *
 * A[i, j] lies at `a + rows[i] + columns[j]` bytes, so A may be a matrix, its transpose, or the
 * windows of an image. B[j, l] lies at `b + j·down + l·across` bytes. `panels` is room for
 * k × `block` floats, `block` being a multiple of 8. ACCUMULATE adds C's old value for a bias, and
 * POOL keeps only the maximum of each four rows.
 */
export function product(
  a: usize,
  rows: usize,
  m: usize,
  columns: usize,
  k: usize,
  b: usize,
  down: usize,
  across: usize,
  n: usize,
  c: usize,
  panels: usize,
  block: usize,
  bias: usize,
  slope: f32,
  mode: i32,
): void {
  for (let first: usize = 0; first < n; first += block) {
    const width = min(n - first, block);
    const shift = bias ? bias + first * 4 : 0;
    pack(b + first * across, down, across, k, width, panels);
    for (let i: usize = 0; i < m; i += 4) {
      const to = c + ((mode == POOL ? i / 4 : i) * n + first) * 4;
      strip(a, rows + i * 4, m - i, columns, k, panels, width, to, n * 4, shift, slope, mode);
    }
  }
}
