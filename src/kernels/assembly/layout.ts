import {mulAdd, read, write} from './vector';

/** Repeats the first `length` byte offsets of a table until there are `count` copies, `step` apart. */
export function offsets(table: usize, length: usize, count: usize, step: usize): void {
  const bytes = length * 4;
  for (let at = table + bytes; at < table + count * bytes; at += 4) {
    store<usize>(at, load<usize>(at - bytes) + step);
  }
}

/** Copies `count` lines of `bytes` bytes between images whose lines are unequally far apart. */
export function copyLines(
  from: usize,
  fromPitch: usize,
  to: usize,
  toPitch: usize,
  count: usize,
  bytes: usize,
): void {
  for (let i: usize = 0; i < count; i++) memory.copy(to + i * toPitch, from + i * fromPitch, bytes);
}

/** Adds a dense [m, k] matrix into the places where `product` would read it. */
export function scatterRows(
  from: usize,
  a: usize,
  rows: usize,
  m: usize,
  columns: usize,
  k: usize,
  run: usize,
): void {
  for (let i: usize = 0; i < m; i++) {
    const row = a + load<usize>(rows + i * 4);
    // The columns come in unbroken runs.
    for (let j: usize = 0; j < k; j += run) {
      const to = row + load<usize>(columns + j * 4);
      for (let at: usize = 0; at < run * 4; at += 16) {
        const left = run * 4 - at;
        write(to + at, f32x4.add(read(to + at, left), read(from + at, left)), left);
      }
      from += run * 4;
    }
  }
}

/** Turns a [taps, m, n] kernel into the [taps, n, m] one that runs its convolution backwards. */
export function transposeTaps(from: usize, to: usize, taps: usize, m: usize, n: usize): void {
  for (let tap: usize = 0; tap < taps; tap++) {
    const block = to + (taps - 1 - tap) * 4 * m * n;
    for (let i: usize = 0; i < m; i++) {
      for (let j: usize = 0; j < n; j++) {
        store<f32>(block + (j * m + i) * 4, load<f32>(from));
        from += 4;
      }
    }
  }
}

/** to = base + x ∘ (rowSigns columnSignsᵀ), for each of `taps` [m, n] blocks. */
export function flipSigns(
  base: usize,
  x: usize,
  to: usize,
  rowSigns: usize,
  columnSigns: usize,
  taps: usize,
  m: usize,
  n: usize,
): void {
  let line: usize = 0;
  for (let tap: usize = 0; tap < taps; tap++) {
    for (let i: usize = 0; i < m; i++) {
      const sign = v128.load32_splat(rowSigns + i * 4);
      for (let j: usize = 0; j < n * 4; j += 16) {
        const left = n * 4 - j;
        const at = line + j;
        const signs = f32x4.mul(sign, read(columnSigns + j, left));
        write(to + at, mulAdd(read(x + at, left), signs, read(base + at, left)), left);
      }
      line += n * 4;
    }
  }
}
