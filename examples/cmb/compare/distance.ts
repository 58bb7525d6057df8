import {determinant, inverse, Matrix} from 'ml-matrix';
import type {Gaussians} from '../training';

/**
 * How far an estimator's posteriors are from the exact ones, as Gaussians, on average over the maps.
 * `shift` is the RMS distance between the means along one direction, in exact standard deviations.
 * `width` is the geometric mean of the widths' ratio, and `kl` is KL(exact ‖ estimate) in nats.
 */
export function distance(estimate: Gaussians, exact: Gaussians) {
  const {length: maps} = exact.mean;
  const {length: dimensions} = exact.mean[0];
  let [squaredShift, logVolume, kl] = [0, 0, 0];
  for (let n = 0; n < maps; n++) {
    const [ours, truth] = [estimate, exact].map(({covariance}) => new Matrix(covariance[n]));
    const gap = Matrix.columnVector(estimate.mean[n]).sub(Matrix.columnVector(exact.mean[n]));
    const squared = (covariance: Matrix) => gap.dot(inverse(covariance).mmul(gap));
    const logRatio = Math.log(determinant(ours) / determinant(truth));
    squaredShift += squared(truth);
    logVolume += logRatio / 2;
    kl += (inverse(ours).mmul(truth).trace() + squared(ours) - dimensions + logRatio) / 2;
  }
  return {
    shift: Math.sqrt(squaredShift / maps / dimensions),
    width: Math.exp(logVolume / maps / dimensions),
    kl: kl / maps,
  };
}
