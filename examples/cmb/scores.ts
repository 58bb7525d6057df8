import * as bayes from 'tfjs-bayes';
import {physicalPrediction, physicalValues, PRIOR} from './sky/cosmology';

/** 1σ, 2σ and 3σ, rounded as in the paper's tables. */
export const LEVELS = [0.683, 0.955, 0.997];

/** Scores on the paper's terms: targets in [−1, 1], MSE summed over them, NLL with its 2π term. */
export function score(
  prediction: Pick<bayes.Prediction, 'mean' | 'covariance'>,
  targets: number[][],
) {
  const {mse, nll} = bayes.regressionScores(prediction, targets);
  const shares = bayes.coverage(prediction, targets, LEVELS);
  return {
    summedMse: mse * PRIOR.length,
    nll,
    coverage: LEVELS.map((level, i) => ({level, observed: shares[i]})),
  };
}

/** For each parameter, in physical units: the error over all maps, and the first map's estimate. */
export function describeParameters(prediction: bayes.Prediction, targets: number[][]) {
  const {mean, std, aleatoricStd, epistemicStd} = physicalPrediction(prediction);
  const truths = targets.map(physicalValues);
  return PRIOR.map(({name}, i) => {
    const squaredError = truths.reduce((sum, truth, n) => sum + (mean[n][i] - truth[i]) ** 2, 0);
    const example = {
      truth: truths[0][i],
      mean: mean[0][i],
      std: std[0][i],
      aleatoricStd: aleatoricStd[0][i],
      epistemicStd: epistemicStd[0][i],
    };
    return {name, rmse: Math.sqrt(squaredError / truths.length), example};
  });
}
