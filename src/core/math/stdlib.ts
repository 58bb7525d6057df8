// All that is used of @stdlib. The build bundles this file on its own: see scripts/bundle-stdlib.ts.
import chiSquareCdfOf from '@stdlib/stats-base-dists-chisquare-cdf';
import chiSquareQuantileOf from '@stdlib/stats-base-dists-chisquare-quantile';
import fQuantileOf from '@stdlib/stats-base-dists-f-quantile';
import normalQuantileOf from '@stdlib/stats-base-dists-normal-quantile';

/** Φ⁻¹(p). */
export function normalQuantile(p: number): number {
  return normalQuantileOf(p, 0, 1);
}

export function chiSquareCdf(x: number, degrees: number): number {
  return chiSquareCdfOf(x, degrees);
}

export function chiSquareQuantile(p: number, degrees: number): number {
  return chiSquareQuantileOf(p, degrees);
}

/** The quantile of Snedecor's F with the given degrees of freedom. */
export function fQuantile(p: number, numerator: number, denominator: number): number {
  return fQuantileOf(p, numerator, denominator);
}
