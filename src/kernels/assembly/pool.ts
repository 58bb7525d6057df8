import {larger, read, write} from './vector';

// Both take one image with its windows inside it, given by byte offsets as in `product`:
// tap j of window i starts at `windows[i] + taps[j]`, and holds n channels.

function maximum(window: usize, taps: usize, k: usize, left: usize): v128 {
  let best = read(window + load<usize>(taps), left);
  for (let j: usize = 1; j < k; j++)
    best = larger(best, read(window + load<usize>(taps + j * 4), left));
  return best;
}

export function maxPool(
  x: usize,
  windows: usize,
  m: usize,
  taps: usize,
  k: usize,
  n: usize,
  to: usize,
): void {
  for (let i: usize = 0; i < m; i++) {
    const window = x + load<usize>(windows + i * 4);
    for (let c: usize = 0; c < n * 4; c += 16) {
      write(to + c, maximum(window + c, taps, k, n * 4 - c), n * 4 - c);
    }
    to += n * 4;
  }
}

/** Adds each window's `dy` to `dx` at the window's first maximum. */
export function maxPoolGradient(
  x: usize,
  windows: usize,
  m: usize,
  taps: usize,
  k: usize,
  n: usize,
  dy: usize,
  dx: usize,
): void {
  for (let i: usize = 0; i < m; i++) {
    for (let c: usize = 0; c < n * 4; c += 16) {
      const left = n * 4 - c;
      const window = load<usize>(windows + i * 4) + c;
      const best = maximum(x + window, taps, k, left);
      let unspent = read(dy + c, left);
      for (let j: usize = 0; j < k; j++) {
        const at = window + load<usize>(taps + j * 4);
        const loses = f32x4.lt(read(x + at, left), best);
        write(dx + at, f32x4.add(read(dx + at, left), v128.andnot(unspent, loses)), left);
        unspent = v128.and(unspent, loses);
      }
    }
    dy += n * 4;
  }
}
