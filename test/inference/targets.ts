import {sampleMoments} from '../../src/core/math/statistics';

/** Independent Gaussians, unnormalised. */
export const gaussian = (mean, std) => ({
  valueAndGradient(theta) {
    const z = theta.map((x, i) => (x - mean[i]) / std[i]);
    return {value: -0.5 * z.reduce((s, v) => s + v * v, 0), gradient: z.map((v, i) => -v / std[i])};
  },
});

/** A normalised 2-D Gaussian with correlation rho. */
export const correlated = (rho, mean = [0, 0], std = [1, 1]) => ({
  valueAndGradient(theta) {
    const [a, b] = theta.map((x, i) => (x - mean[i]) / std[i]);
    const c = 1 - rho * rho;
    const constant = Math.log(2 * Math.PI * std[0] * std[1] * Math.sqrt(c));
    return {
      value: -(a * a - 2 * rho * a * b + b * b) / (2 * c) - constant,
      gradient: [(rho * b - a) / c / std[0], (rho * a - b) / c / std[1]],
    };
  },
});

export const scalar = (value, slope) => ({
  valueAndGradient: ([x]) => ({value: value(x), gradient: [slope(x)]}),
});

/** 300 successes in 1000 under a flat prior: Beta(301, 701), mean 0.3004 and sd 0.01447. */
export const binomial = scalar(
  (p) => 300 * Math.log(p) + 700 * Math.log(1 - p),
  (p) => 300 / p - 700 / (1 - p),
);

export function moments(result) {
  const {mean, covariance} = sampleMoments(result.samples.flat());
  const std = covariance.map((row, i) => Math.sqrt(row[i]));
  return {mean, std, correlation: covariance[1]?.[0] / std[0] / std[1]};
}

/** Means within `tolerance` standard deviations, and widths within that share. */
export function expectMoments(actual, mean, std, tolerance) {
  mean.forEach((_, i) => {
    expect(Math.abs(actual.mean[i] - mean[i]) / std[i]).toBeLessThan(tolerance);
    expect(Math.abs(actual.std[i] / std[i] - 1)).toBeLessThan(tolerance);
  });
}

/** For suites whose runs are short on purpose, and that read `warnings` themselves. */
export function silenceWarnings() {
  beforeEach(() => jest.spyOn(console, 'warn').mockImplementation(() => {}));
  afterEach(() => jest.restoreAllMocks());
}
