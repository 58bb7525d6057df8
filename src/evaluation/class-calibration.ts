import {type Data, readRows} from '../core/data';
import {checkPositive, refuse} from '../core/options';
import {bisect} from '../core/math/bisect';
import {dot} from '../core/math/linalg';
import {entropy, softmax} from '../core/math/special';
import {sumOf} from '../core/math/statistics';
import type {ClassPrediction} from '../prediction/predict-classes';
import {type ClassProbabilities, logProbability, readLabels, readProbabilities} from './labels';
import {checkStored, VERSION} from '../core/stored-calibration';

/** A fitted correction p → softmax(ln p / temperature). Plain JSON. */
export interface ClassCalibration {
  version: number;
  method: 'classTemperature';
  /** Above 1, the classifier was overconfident. */
  temperature: number;
}

const LOG_LIMIT = Math.log(1000);

const temper = (logits: number[], temperature: number) =>
  softmax(logits.map((logit) => logit / temperature));

/**
 * Temperature scaling for a classifier (Guo et al. 2017): the T in [0.001, 1000] that minimises
 * the NLL of softmax(ln p / T), on rows that the model was not trained on.
 *
 * @param labels `[N]` class indices, or `[N, K]` one-hot rows.
 */
export function fitClassCalibration(
  prediction: ClassProbabilities,
  labels: Data,
): ClassCalibration {
  const where = 'fitClassCalibration';
  const probabilities = readProbabilities(where, prediction);
  const truth = readLabels(where, labels, probabilities);
  if (probabilities.every((row, n) => row.every((p) => p <= row[truth[n]]))) {
    throw new Error(
      `${where}: all ${truth.length} rows are classified correctly, so the best temperature ` +
        'would be 0. Calibrate on more rows that the model was not trained on.',
    );
  }
  const logits = probabilities.map((row) => row.map(logProbability));
  // The NLL is convex in 1/T, and this has the sign of its slope in T.
  const slope = (logTemperature: number) =>
    sumOf(logits, (row, n) => row[truth[n]] - dot(temper(row, Math.exp(logTemperature)), row));
  const temperature = Math.exp(bisect(slope, -LOG_LIMIT, LOG_LIMIT));
  return {version: VERSION, method: 'classTemperature', temperature};
}

/** The share of each row's entropy that is mutual information. */
function epistemicShares(where: string, prediction: ClassPrediction): number[] {
  const [total, epistemic] = (['entropy', 'mutualInformation'] as const).map((field) => {
    const values = readRows(where, `prediction.${field}`, prediction[field]).flat();
    const {length} = prediction.probabilities;
    if (values.length === length) return values;
    return refuse(where, `the length of prediction.${field}`, String(length), values.length);
  });
  return total.map((value, n) => (value > 0 ? epistemic[n] / value : 0));
}

/**
 * A copy of the prediction with tempered probabilities, in the same order of classes. The entropy
 * is that of the new probabilities, and its two parts keep their shares of it. Probabilities alone
 * come back alone.
 */
export function applyClassCalibration(
  prediction: ClassPrediction,
  calibration: ClassCalibration,
): ClassPrediction;
export function applyClassCalibration(
  prediction: ClassProbabilities,
  calibration: ClassCalibration,
): Pick<ClassPrediction, 'probabilities'>;
export function applyClassCalibration(
  prediction: ClassPrediction | ClassProbabilities,
  calibration: ClassCalibration,
): Partial<ClassPrediction> {
  const where = 'applyClassCalibration';
  const rows = readProbabilities(where, prediction);
  checkStored(where, calibration, 'fitClassCalibration', ['classTemperature']);
  const temperature = checkPositive(where, 'calibration.temperature', calibration.temperature);
  const probabilities = rows.map((row) => temper(row.map(logProbability), temperature));
  if (!('mutualInformation' in prediction)) return {probabilities};
  const shares = epistemicShares(where, prediction);
  const total = probabilities.map(entropy);
  return {
    probabilities,
    entropy: total,
    aleatoricEntropy: total.map((value, n) => value * (1 - shares[n])),
    mutualInformation: total.map((value, n) => value * shares[n]),
  };
}
