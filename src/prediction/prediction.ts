/** A predictive distribution for N rows of D outputs, split as in Eq. 8. Plain data. */
export interface Prediction {
  /** [N][D] */
  mean: number[][];
  std: number[][];
  /** Noise in the data, which more training rows would not remove. */
  aleatoricStd: number[][];
  /** Doubt about the weights. */
  epistemicStd: number[][];
  /** [N][D][D], the sum of the two parts. */
  covariance: number[][][];
  aleatoricCovariance: number[][][];
  epistemicCovariance: number[][][];
}

export type Moments = Pick<Prediction, 'mean' | 'aleatoricCovariance' | 'epistemicCovariance'>;

/** Fills in the total covariance and the standard deviations. */
export function completePrediction(moments: Moments): Prediction {
  const {mean, aleatoricCovariance, epistemicCovariance} = moments;
  const covariance = aleatoricCovariance.map((matrix, n) =>
    matrix.map((row, i) => row.map((value, j) => value + epistemicCovariance[n][i][j])),
  );
  const stdOf = (matrices: number[][][]) =>
    matrices.map((matrix) => matrix.map((row, i) => Math.sqrt(row[i])));
  return {
    mean,
    std: stdOf(covariance),
    aleatoricStd: stdOf(aleatoricCovariance),
    epistemicStd: stdOf(epistemicCovariance),
    covariance,
    aleatoricCovariance,
    epistemicCovariance,
  };
}
