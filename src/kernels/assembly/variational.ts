import {expMinusAbs, log, log1p} from './special';
import {mulAdd, read, write} from './vector';

/** to = log(1 + eˣ) + floor. */
export function softplus(x: usize, to: usize, count: usize, floor: f32): void {
  for (let at: usize = 0; at < count * 4; at += 16) {
    const left = count * 4 - at;
    const value = read(x + at, left);
    const soft = f32x4.add(f32x4.pmax(value, f32x4.splat(0)), log1p(expMinusAbs(value)));
    write(to + at, f32x4.add(soft, f32x4.splat(floor)), left);
  }
}

/** to = dy·sigmoid(x). */
export function softplusGradient(x: usize, dy: usize, to: usize, count: usize): void {
  const one = f32x4.splat(1);
  for (let at: usize = 0; at < count * 4; at += 16) {
    const left = count * 4 - at;
    const value = read(x + at, left);
    const e = expMinusAbs(value);
    const above = v128.bitselect(e, one, f32x4.lt(value, f32x4.splat(0)));
    write(to + at, f32x4.mul(read(dy + at, left), f32x4.div(above, f32x4.add(one, e))), left);
  }
}

/** Σ KL(N(mean, std²) ‖ N(priorMean, priorStd²)). */
export function normalKl(
  mean: usize,
  std: usize,
  count: usize,
  priorMean: f32,
  priorStd: f32,
): f64 {
  const inverse = f32x4.splat(1 / priorStd);
  let total = f64x2.splat(0);
  for (let at: usize = 0; at < count * 4; at += 16) {
    const left = count * 4 - at;
    const ratio = f32x4.mul(read(std + at, left), inverse);
    const shift = f32x4.mul(f32x4.sub(read(mean + at, left), f32x4.splat(priorMean)), inverse);
    const squares = mulAdd(shift, shift, mulAdd(ratio, ratio, f32x4.splat(-1)));
    let kl = f32x4.sub(f32x4.mul(squares, f32x4.splat(0.5)), log(ratio));
    if (left < 16) kl = v128.and(kl, i32x4.lt_s(i32x4(0, 4, 8, 12), i32x4.splat(<i32>left)));
    total = f64x2.add(total, f64x2.promote_low_f32x4(kl));
    total = f64x2.add(total, f64x2.promote_low_f32x4(f32x4.shuffle(kl, kl, 2, 3, 2, 3)));
  }
  return f64x2.extract_lane(total, 0) + f64x2.extract_lane(total, 1);
}

/** The gradients of `dy` times `normalKl`. */
export function normalKlGradient(
  mean: usize,
  std: usize,
  dMean: usize,
  dStd: usize,
  count: usize,
  priorMean: f32,
  priorStd: f32,
  dy: f32,
): void {
  const inverse = f32x4.splat(1 / priorStd);
  const scale = f32x4.splat(dy / priorStd);
  for (let at: usize = 0; at < count * 4; at += 16) {
    const left = count * 4 - at;
    const ratio = f32x4.mul(read(std + at, left), inverse);
    const shift = f32x4.mul(f32x4.sub(read(mean + at, left), f32x4.splat(priorMean)), inverse);
    write(dMean + at, f32x4.mul(shift, scale), left);
    write(dStd + at, f32x4.mul(f32x4.sub(ratio, f32x4.div(f32x4.splat(1), ratio)), scale), left);
  }
}
