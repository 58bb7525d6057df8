import type {Data} from '../checks/data';
import {checkCount, checkOptions} from '../checks/options';
import {argMax, average, sumOf} from '../math/statistics';
import {roundUp} from './conformal';
import {type ClassProbabilities, logProbability, readLabels, readProbabilities} from './labels';

export interface ClassificationScores {
  /** The share of rows whose most probable class is the label. */
  accuracy: number;
  /** The mean of −ln p(label), in nats. */
  nll: number;
  /** The mean of Σₖ (pₖ − [k = label])², from 0 to 2. */
  brier: number;
  /** Expected calibration error: |accuracy − confidence| within bins, weighted by their rows. */
  ece: number;
}

/**
 * Accuracy, proper scores and top-label calibration of a classifier.
 *
 * @param labels `[N]` class indices, or `[N, K]` one-hot rows.
 * @param options `bins` is the number of equal bins (low, high] for `ece`. Default 10.
 */
export function classificationScores(
  prediction: ClassProbabilities,
  labels: Data,
  options: {bins?: number} = {},
): ClassificationScores {
  const where = 'classificationScores';
  checkOptions(where, options, ['bins']);
  const bins = checkCount(where, 'bins', options.bins ?? 10);
  const probabilities = readProbabilities(where, prediction);
  const truth = readLabels(where, labels, probabilities);
  const guesses = probabilities.map((row, n) => {
    const top = argMax(row);
    return {confidence: row[top], correct: Number(top === truth[n])};
  });
  const gaps = new Map<number, number>();
  for (const {confidence, correct} of guesses) {
    const bin = Math.min(bins, roundUp(confidence * bins));
    gaps.set(bin, (gaps.get(bin) ?? 0) + correct - confidence);
  }
  const squaredError = (row: number[], n: number) =>
    sumOf(row, (p, k) => (p - Number(k === truth[n])) ** 2);
  return {
    accuracy: average(guesses.map(({correct}) => correct)),
    nll: average(probabilities.map((row, n) => -logProbability(row[truth[n]]))),
    brier: average(probabilities.map(squaredError)),
    ece: sumOf([...gaps.values()], Math.abs) / guesses.length,
  };
}
