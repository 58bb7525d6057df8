// A Gaussian in D dimensions is one row: the D means, then the Cholesky factor L of the covariance,
// lower triangle row by row. Above MAX_DIMENSIONS the covariance is diagonal, and the row holds the
// D means, then the D standard deviations.

export const MAX_DIMENSIONS = 128;

export function triangleSize(dimensions: number): number {
  return (dimensions * (dimensions + 1)) / 2;
}

export function packedSize(dimensions: number): number {
  return dimensions + triangleSize(dimensions);
}

/** The D that packs into `width` values, or undefined when none does. */
export function dimensionsOf(width: number): number | undefined {
  const dimensions = (Math.sqrt(9 + 8 * width) - 3) / 2;
  return Number.isInteger(dimensions) && dimensions > 0 ? dimensions : undefined;
}

/** Where L[i][j], for j ≤ i, lies within the triangle. */
export function lowerIndex(i: number, j: number): number {
  return triangleSize(i) + j;
}
