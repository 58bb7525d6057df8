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

/** A Gaussian on the host. Row i of `factor` holds L[i][0] … L[i][i]. */
export interface Gaussian {
  mean: number[];
  factor: number[][];
}

export function zeroGaussian(dimensions: number): Gaussian {
  const zeros = (length: number) => new Array<number>(length).fill(0);
  return {mean: zeros(dimensions), factor: zeros(dimensions).map((_, i) => zeros(i + 1))};
}

/** Reads the row that starts at `offset` into `gaussian`. */
export function unpack(values: Float32Array, offset: number, {mean, factor}: Gaussian): void {
  for (let i = 0; i < mean.length; i++) mean[i] = values[offset++];
  for (let i = 0; i < mean.length; i++) {
    for (let j = 0; j <= i; j++) factor[i][j] = values[offset++];
  }
}
