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

/** Adds to two doubles as many of four floats as `left` bytes hold. */
function addLanes(total: v128, value: v128, left: usize): v128 {
  if (left < 16) value = v128.and(value, i32x4.lt_s(i32x4(0, 4, 8, 12), i32x4.splat(<i32>left)));
  const high = f32x4.shuffle(value, value, 2, 3, 2, 3);
  return f64x2.add(total, f64x2.promote_low_f32x4(f32x4.add(value, high)));
}

function sumLanes(total: v128): f64 {
  return f64x2.extract_lane(total, 0) + f64x2.extract_lane(total, 1);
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
    const excess = mulAdd(shift, shift, mulAdd(ratio, ratio, f32x4.splat(-1)));
    total = addLanes(total, f32x4.sub(f32x4.mul(excess, f32x4.splat(0.5)), log(ratio)), left);
  }
  return sumLanes(total);
}

/** The gradients of `dy` times `normalKl`. */
export function normalKlGradient(
  mean: usize,
  std: usize,
  count: usize,
  priorMean: f32,
  priorStd: f32,
  dy: f32,
  dMean: usize,
  dStd: usize,
  dPriorMean: usize,
  dPriorStd: usize,
): void {
  const inverse = f32x4.splat(1 / priorStd);
  const scale = f32x4.splat(dy / priorStd);
  let shifts = f64x2.splat(0);
  let excesses = shifts;
  for (let at: usize = 0; at < count * 4; at += 16) {
    const left = count * 4 - at;
    const ratio = f32x4.mul(read(std + at, left), inverse);
    const shift = f32x4.mul(f32x4.sub(read(mean + at, left), f32x4.splat(priorMean)), inverse);
    write(dMean + at, f32x4.mul(shift, scale), left);
    write(dStd + at, f32x4.mul(f32x4.sub(ratio, f32x4.div(f32x4.splat(1), ratio)), scale), left);
    shifts = addLanes(shifts, shift, left);
    excesses = addLanes(
      excesses,
      mulAdd(shift, shift, mulAdd(ratio, ratio, f32x4.splat(-1))),
      left,
    );
  }
  store<f32>(dPriorMean, <f32>(-sumLanes(shifts) * (dy / priorStd)));
  store<f32>(dPriorStd, <f32>(-sumLanes(excesses) * (dy / priorStd)));
}
