import {mulAdd, read, write} from './vector';

/**
 * One step of Adam (Kingma and Ba 2015). `rate` is the learning rate over 1 − β₁ᵗ, `correction` is
 * 1 / (1 − β₂ᵗ), and `gain1` and `gain2` are 1 − β₁ and 1 − β₂, rounded once.
 */
export function adam(
  weights: usize,
  first: usize,
  second: usize,
  gradient: usize,
  newWeights: usize,
  newFirst: usize,
  newSecond: usize,
  count: usize,
  gain1: f32,
  gain2: f32,
  rate: f32,
  correction: f32,
  epsilon: f32,
): void {
  for (let at: usize = 0; at < count * 4; at += 16) {
    const left = count * 4 - at;
    const g = read(gradient + at, left);
    const m = blend(read(first + at, left), g, gain1);
    const v = blend(read(second + at, left), f32x4.mul(g, g), gain2);
    const spread = f32x4.add(
      f32x4.sqrt(f32x4.mul(v, f32x4.splat(correction))),
      f32x4.splat(epsilon),
    );
    const weight = mulAdd(f32x4.div(m, spread), f32x4.splat(-rate), read(weights + at, left));
    write(newFirst + at, m, left);
    write(newSecond + at, v, left);
    write(newWeights + at, weight, left);
  }
}

function blend(average: v128, value: v128, gain: f32): v128 {
  return mulAdd(average, f32x4.splat(1 - gain), f32x4.mul(value, f32x4.splat(gain)));
}
