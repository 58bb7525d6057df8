import {Matrix, solve} from 'ml-matrix';

/** Band powers, as a function of the parameters scaled to [−1, 1]. */
export interface BandModel {
  /** The independent modes in each band. */
  counts: number[];
  expect(target: readonly number[]): number[];
}

/** From each start, and then from the best of those. */
const [FIRST_STEPS, LAST_STEPS] = [2, 5];
/** Of a finite difference, in the scaled parameters. */
const NUDGE = 1e-4;
/** ω_cdm moves the peaks so far that one can be fitted to its neighbour. A start must be nearer. */
const STARTS = [-0.95, -0.8, -0.5, 0, 0.7].map((omegaCdm) => [0, omegaCdm, 0]);

const sumOfSquares = (values: number[]) => values.reduce((sum, value) => sum + value * value, 0);

/** The least-squares coefficients of `columns` in `values`, and the sum of squares left over. */
export function regress(values: number[], columns: number[][]) {
  const [design, y] = [new Matrix(columns).transpose(), Matrix.columnVector(values)];
  const coefficients = solve(design, y, true);
  const leftOver = y.sub(design.mmul(coefficients)).norm('frobenius') ** 2;
  return {coefficients: coefficients.to1DArray(), leftOver};
}

/**
 * The spectrum inside the prior that best fits a map's band powers, by Gauss–Newton steps.
 *
 * @returns the scaled parameters; each band's residual, in standard deviations; how the
 *   parameters move those; and their χ².
 */
export function fitBands(bands: BandModel, observed: number[]) {
  const residualsAt = (target: number[]) =>
    bands.expect(target).map((power, band) => {
      // The cube root of a χ² is close to normal even in a band of few modes (Wilson–Hilferty).
      const variance = 2 / (9 * bands.counts[band]);
      return (Math.cbrt(observed[band] / power) - 1 + variance) / Math.sqrt(variance);
    });
  const linearize = (target: number[]) => {
    const residuals = residualsAt(target);
    const slopes = target.map((value, i) => {
      const nudge = value > 0 ? -NUDGE : NUDGE;
      return residualsAt(target.with(i, value + nudge)).map(
        (moved, band) => (residuals[band] - moved) / nudge,
      );
    });
    return {target, residuals, slopes};
  };

  const descend = (start: number[], steps: number) => {
    let fit = linearize(start);
    for (let step = 0; step < steps; step++) {
      const {target, residuals, slopes} = fit;
      // A parameter that presses on a face of the prior stays there, and the others fit without it.
      const pull = (i: number) =>
        slopes[i].reduce((sum, slope, band) => sum + slope * residuals[band], 0);
      const free = slopes.map((column, i) =>
        Math.abs(target[i]) === 1 && pull(i) * target[i] > 0 ? column.map(() => 0) : column,
      );
      const {coefficients} = regress(residuals, free);
      fit = linearize(target.map((value, i) => Math.max(-1, Math.min(1, value + coefficients[i]))));
    }
    return {...fit, chiSquare: sumOfSquares(fit.residuals)};
  };
  const rough = STARTS.map((start) => descend(start, FIRST_STEPS));
  const best = rough.reduce((a, b) => (b.chiSquare < a.chiSquare ? b : a));
  return descend(best.target, LAST_STEPS);
}
