import {mulAdd} from './vector';

const LN2: f32 = 0.6931471805599453;

/** One step of Horner's rule. */
function term(sum: v128, x: v128, coefficient: f32): v128 {
  return mulAdd(sum, x, f32x4.splat(coefficient));
}

/** exp(−|x|) = 2ⁿ·exp(r) with |r| ≤ ln(2)/2, by Taylor's series. Zero once it is subnormal. */
export function expMinusAbs(x: v128): v128 {
  const t = f32x4.pmax(f32x4.neg(f32x4.abs(x)), f32x4.splat(-88));
  const n = f32x4.nearest(f32x4.mul(t, f32x4.splat(1 / LN2)));
  // ln 2 in two parts, the first so short that its product with n is exact.
  const r = mulAdd(n, f32x4.splat(2.1219444005469057e-4), mulAdd(n, f32x4.splat(-0.693359375), t));
  let sum = term(term(f32x4.splat(1.0 / 5040), r, 1.0 / 720), r, 1.0 / 120);
  sum = term(term(term(term(term(sum, r, 1.0 / 24), r, 1.0 / 6), r, 0.5), r, 1), r, 1);
  // Adding 2²³ leaves the biased exponent in the low bits.
  return f32x4.mul(sum, i32x4.shl(f32x4.add(n, f32x4.splat(8388608 + 127)), 23));
}

/** log(1 + u) = 2·atanh(u / (2 + u)), by its series, for −1/2 ≤ u ≤ 1. */
export function log1p(u: v128): v128 {
  const s = f32x4.div(u, f32x4.add(u, f32x4.splat(2)));
  const z = f32x4.mul(s, s);
  let sum = term(term(f32x4.splat(2.0 / 13), z, 2.0 / 11), z, 2.0 / 9);
  sum = term(term(term(term(sum, z, 2.0 / 7), z, 2.0 / 5), z, 2.0 / 3), z, 2);
  return f32x4.mul(sum, s);
}

/** log x, for a normal x > 0: x = 2ⁿ·m with m between √½ and √2. */
export function log(x: v128): v128 {
  const n = i32x4.shr_s(i32x4.sub(x, f32x4.splat(0.70710678)), 23);
  const m = i32x4.sub(x, i32x4.shl(n, 23));
  return mulAdd(f32x4.convert_i32x4_s(n), f32x4.splat(LN2), log1p(f32x4.sub(m, f32x4.splat(1))));
}
