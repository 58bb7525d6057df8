// The gamma and beta functions behind the heads' densities. Every bundle that has a layer has the
// heads too, and a library's versions of these three would double its size.

const HALF_LOG_TWO_PI = 0.9189385332046728;
/** B₂ₖ / (2k (2k − 1)), the terms of Stirling's series. */
const STIRLING = [1 / 12, -1 / 360, 1 / 1260, -1 / 1680, 1 / 1188, -691 / 360360];
const TOLERANCE = 1e-15;
const MAX_TERMS = 1e6;

/** ln Γ(x) for x > 0. */
export function logGamma(x: number): number {
  let product = 1;
  while (x < 12) product *= x++;
  const series = STIRLING.reduceRight((sum, term) => sum / (x * x) + term, 0) / x;
  return (x - 0.5) * Math.log(x) - x + HALF_LOG_TWO_PI + series - Math.log(product);
}

/** b(0) + a(1) / (b(1) + a(2) / (b(2) + …)), by Lentz's method. */
function continuedFraction(a: (n: number) => number, b: (n: number) => number): number {
  const nonZero = (value: number) => value || 1e-300;
  let value = nonZero(b(0));
  for (let n = 1, upper = value, lower = 0; n < MAX_TERMS; n++) {
    upper = nonZero(b(n) + a(n) / upper);
    lower = 1 / nonZero(b(n) + a(n) * lower);
    value *= upper * lower;
    if (!(Math.abs(upper * lower - 1) > TOLERANCE)) break;
  }
  return value;
}

/** Q(a, x) = Γ(a, x) / Γ(a), the regularised upper incomplete gamma function. */
export function upperGamma(a: number, x: number): number {
  if (x <= 0 || x === Infinity) return x <= 0 ? 1 : 0;
  const front = Math.exp(a * Math.log(x) - x - logGamma(a));
  if (x > a + 1) {
    const numerator = (n: number) => n * (a - n);
    return front / continuedFraction(numerator, (n) => x + 1 - a + 2 * n);
  }
  let sum = 0;
  for (let n = 1, term = 1 / a; term > sum * TOLERANCE; term *= x / (a + n++)) sum += term;
  return 1 - front * sum;
}

/** Iₓ(a, b), the regularised incomplete beta function. */
export function incompleteBeta(x: number, a: number, b: number): number {
  if (x <= 0 || x >= 1) return x <= 0 ? 0 : 1;
  const logBeta = logGamma(a) + logGamma(b) - logGamma(a + b);
  const front = Math.exp(a * Math.log(x) + b * Math.log1p(-x) - logBeta);
  // The fraction converges quickly only below the mean, so the upper part is mirrored.
  const isLower = x < (a + 1) / (a + b + 2);
  const [z, p, q] = isLower ? [x, a, b] : [1 - x, b, a];
  const numerator = (n: number) => {
    const m = n >> 1;
    const top = n % 2 === 0 ? m * (q - m) : -(p + m) * (p + q + m);
    return (top * z) / ((p + n - 1) * (p + n));
  };
  const tail = front / p / continuedFraction(numerator, () => 1);
  return isLower ? tail : 1 - tail;
}
