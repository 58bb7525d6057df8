// What the densities with gamma functions share. tf.js has no lgamma, and in float32 the differences
// of large lgamma values would be rounding noise, so the large terms are cancelled on paper.
import * as tf from '@tensorflow/tfjs-core';
import {LOG_TWO_PI} from '../core/math/special';
import type {Rng} from '../core/random/rng';
import {log1p} from '../tfjs/mends/log1p';

/** ln Γ(x) − x ln x + x, for x > 0. It grows only as ln x does. */
export function logGammaRemainder(x: tf.Tensor): tf.Tensor {
  // Stirling's series is accurate to 1e-6 at z = x + 4, and Γ(z) = x (x + 1) (x + 2) (x + 3) Γ(x).
  const inverse = tf.reciprocal(tf.add(x, 4));
  const series = tf.mul(inverse, tf.sub(1 / 12, tf.mul(tf.square(inverse), 1 / 360)));
  const product = [0, 1, 2, 3].reduce(
    (all, k) => tf.mul(all, tf.mul(tf.add(x, k), inverse)),
    tf.rsqrt(inverse),
  );
  const shifted = tf.sub(tf.mul(x, log1p(tf.div(4, x))), tf.log(product));
  return tf.add(tf.add(shifted, series), LOG_TWO_PI / 2 - 4);
}

/** ln(p / q) given the difference p − q, which is accurate whether the two are close or far apart. */
export function logRatio(p: tf.Tensor, q: tf.Tensor, difference: tf.Tensor): tf.Tensor {
  const above = tf.relu(difference);
  return tf.sub(log1p(tf.div(above, q)), log1p(tf.div(tf.sub(above, difference), p)));
}

/** A draw from the gamma distribution of scale 1 (Marsaglia and Tsang 2000). */
export function drawGamma(rng: Rng, shape: number): number {
  if (shape < 1) return drawGamma(rng, shape + 1) * rng.uniform() ** (1 / shape);
  const d = shape - 1 / 3;
  for (;;) {
    const z = rng.normal();
    const v = (1 + z / Math.sqrt(9 * d)) ** 3;
    if (v > 0 && Math.log(rng.uniform()) < (z * z) / 2 + d * (1 - v + Math.log(v))) return d * v;
  }
}
