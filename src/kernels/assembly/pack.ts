/** Copies `width` columns of B into panels of [k][8], so that a tile reads memory in order. */
export function pack(
  b: usize,
  down: usize,
  across: usize,
  k: usize,
  width: usize,
  to: usize,
): void {
  for (let column: usize = 0; column < width; column += 8) {
    const count = min<usize>(width - column, 8);
    let from = b + column * across;
    for (const end = to + k * 32; to < end; to += 32) {
      if (count === 8 && across === 4) {
        v128.store(to, v128.load(from));
        v128.store(to, v128.load(from, 16), 16);
      } else if (count === 8) {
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
