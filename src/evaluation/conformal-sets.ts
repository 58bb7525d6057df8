import type {Data} from '../core/data';
import {checkLevel, checkOptions, numberCheck} from '../core/options';
import {conformalQuantile} from './conformal';
import {type ClassProbabilities, readLabels, readProbabilities} from './labels';
import {checkStored, VERSION} from '../core/stored-calibration';

/** A fitted rule for `conformalSets`. Plain JSON. */
export interface SetCalibration {
  version: number;
  method: 'conformalSets';
  level: number;
  /** A class joins a row's set when its probability is at least this. */
  threshold: number;
}

const checkThreshold = numberCheck('in [0, 1]', (value) => value >= 0 && value <= 1);

/**
 * Split conformal prediction for a classifier. The threshold is the probability given to the true
 * class at rank ⌈(n + 1) · level⌉ from the top, among n rows that the model was not trained on.
 *
 * @param labels `[N]` class indices, or `[N, K]` one-hot rows.
 * @param options `level`, in (0, 1), is the least probability that a new row's set holds its label.
 */
export function fitConformalSets(
  prediction: ClassProbabilities,
  labels: Data,
  options: {level: number},
): SetCalibration {
  const where = 'fitConformalSets';
  checkOptions(where, options ?? {}, ['level']);
  const level = checkLevel(where, 'level', options?.level);
  const probabilities = readProbabilities(where, prediction);
  // −p ranks as the usual 1 − p does, without losing small probabilities to rounding.
  const scores = readLabels(where, labels, probabilities).map((k, n) => -probabilities[n][k]);
  const threshold = Math.min(1, -conformalQuantile(where, scores, level));
  return {version: VERSION, method: 'conformalSets', level, threshold};
}

/**
 * Each row's plausible classes, most probable first. A set is empty when no class is as probable
 * as labels usually are.
 */
export function conformalSets(
  prediction: ClassProbabilities,
  calibration: SetCalibration,
): number[][] {
  const where = 'conformalSets';
  const probabilities = readProbabilities(where, prediction);
  checkStored(where, calibration, 'fitConformalSets', ['conformalSets']);
  const threshold = checkThreshold(where, 'calibration.threshold', calibration.threshold);
  return probabilities.map((row) =>
    [...row.keys()].filter((k) => row[k] >= threshold).sort((a, b) => row[b] - row[a]),
  );
}
