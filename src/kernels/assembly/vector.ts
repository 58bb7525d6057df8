/** Four floats, or as many as the `left` bytes of the array hold, then zeros. */
export function read(from: usize, left: usize): v128 {
  if (left >= 16) return v128.load(from);
  if (left === 4) return v128.load32_zero(from);
  const pair = v128.load64_zero(from);
  return left === 8 ? pair : v128.load32_lane(from + 8, pair, 2);
}

/** Stores four floats, or as many as fit in `left` bytes. */
export function write(to: usize, value: v128, left: usize): void {
  if (left >= 16) v128.store(to, value);
  else if (left === 4) v128.store32_lane(to, value, 0);
  else {
    v128.store64_lane(to, value, 0);
    if (left === 12) v128.store32_lane(to + 8, value, 2);
  }
}

/** a·b + c. */
export function mulAdd(a: v128, b: v128, c: v128): v128 {
  return f32x4.add(f32x4.mul(a, b), c);
}

/** `value` where x > 0, and `value · slope` elsewhere. */
export function leak(x: v128, value: v128, slope: v128): v128 {
  return v128.bitselect(value, f32x4.mul(value, slope), f32x4.gt(x, f32x4.splat(0)));
}

/** Leaky ReLU. */
export function rectify(x: v128, slope: f32): v128 {
  if (slope === 1) return x;
  return slope === 0 ? f32x4.pmax(x, f32x4.splat(0)) : leak(x, x, f32x4.splat(slope));
}

/** The larger of two. A NaN in either wins, at half the cost of f32x4.max. */
export function larger(a: v128, b: v128): v128 {
  return v128.or(f32x4.pmax(a, b), f32x4.ne(b, b));
}
