import {pack} from './pack';
import {larger, mulAdd, read, rectify, write} from './vector';

const STORE = 0;
const ACCUMULATE = 1;
const POOL = 2;
/** Rows of A that stay in the first-level cache while each panel meets them. */
const ROWS: usize = 32;

/** Stores four columns of one row of C. */
function finish(sum: v128, to: usize, left: usize, slope: f32, mode: i32): void {
  if (mode === ACCUMULATE) sum = f32x4.add(sum, read(to, left));
  write(to, rectify(sum, slope), left);
}

/** Eight columns of C, four rows at a time: as many sums as 16 vector registers can hold. */
function strip(
  a: usize,
  rows: usize,
  m: usize,
  columns: usize,
  k: usize,
  panel: usize,
  bytes: usize,
  c: usize,
  pitch: usize,
  bias: usize,
  slope: f32,
  mode: i32,
): void {
  const end = columns + k * 4;
  const whole = bytes === 32 && slope === 1 && mode === STORE;
  for (let count = <isize>m; count > 0; count -= 4) {
    const a0 = a + load<usize>(rows);
    const a1 = count > 1 ? a + load<usize>(rows, 4) : a0;
    const a2 = count > 2 ? a + load<usize>(rows, 8) : a0;
    const a3 = count > 3 ? a + load<usize>(rows, 12) : a0;
    let l0 = bias ? read(bias, bytes) : f32x4.splat(0);
    let r0 = bias && bytes > 16 ? read(bias + 16, bytes - 16) : f32x4.splat(0);
    // prettier-ignore
    let l1 = l0, l2 = l0, l3 = l0, r1 = r0, r2 = r0, r3 = r0;
    let column = columns;
    let b = panel;
    do {
      const offset = load<usize>(column);
      const l = v128.load(b);
      const r = v128.load(b, 16);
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
      b += 32;
      column += 4;
    } while (column !== end);

    if (whole && count >= 4) {
      storeRow(c, l0, r0);
      storeRow(c + pitch, l1, r1);
      storeRow(c + pitch * 2, l2, r2);
      storeRow(c + pitch * 3, l3, r3);
    } else {
      // The left four columns, then the right four.
      for (let half: usize = 0; half < bytes; half += 16) {
        const to = c + half;
        if (mode === POOL) l0 = larger(larger(l0, l1), larger(l2, l3));
        finish(l0, to, bytes - half, slope, mode);
        if (mode !== POOL) {
          if (count > 1) finish(l1, to + pitch, bytes - half, slope, mode);
          if (count > 2) finish(l2, to + pitch * 2, bytes - half, slope, mode);
          if (count > 3) finish(l3, to + pitch * 3, bytes - half, slope, mode);
        }
        l0 = r0;
        l1 = r1;
        l2 = r2;
        l3 = r3;
      }
    }
    rows += 16;
    c += mode === POOL ? pitch : pitch * 4;
  }
}

function storeRow(to: usize, left: v128, right: v128): void {
  v128.store(to, left);
  v128.store(to, right, 16);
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
    pack(b + first * across, down, across, k, width, panels);
    for (let i: usize = 0; i < m; i += ROWS) {
      for (let j = first; j < first + width; j += 8) {
        const to = c + ((mode === POOL ? i / 4 : i) * n + j) * 4;
        const shift = bias && mode !== ACCUMULATE ? bias + j * 4 : 0;
        const panel = panels + (j - first) * k * 4;
        const bytes = min<usize>(n - j, 8) * 4;
        strip(
          a,
          rows + i * 4,
          min(m - i, ROWS),
          columns,
          k,
          panel,
          bytes,
          to,
          n * 4,
          shift,
          slope,
          mode,
        );
      }
    }
  }
}
