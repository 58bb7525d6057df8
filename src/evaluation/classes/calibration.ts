import type {Data} from '../../core/data';
import {nest} from '../../core/nested';
import {checkPositive} from '../../core/options';
import {bisect} from '../../core/math/bisect';
import {dot} from '../../core/math/linalg';
import {entropy, softmax} from '../../core/math/special';
import {sumOf} from '../../core/math/statistics';
import type {ClassPrediction, MultiLabelPrediction} from '../../prediction/predict-classes';
import {readField} from '../residuals';
import {
  type AnyClassProbabilities,
  type ClassProbabilities,
  logProbability,
  readChoices,
  readLabels,
} from './labels';
import {checkStored, VERSION} from '../../core/stored-calibration';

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
  prediction: AnyClassProbabilities,
  labels: Data,
): ClassCalibration {
  const where = 'fitClassCalibration';
  const choices = readChoices(where, prediction);
  const [{probabilities}, truth] = [choices, readLabels(where, labels, choices)];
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

/**
 * A copy of the prediction with tempered probabilities, in the same order of classes. The entropy
 * is that of the new probabilities, and its two parts keep their shares of it. Probabilities alone
 * come back alone.
 */
export function applyClassCalibration<Values>(
  prediction: MultiLabelPrediction<Values>,
  calibration: ClassCalibration,
): MultiLabelPrediction<Values>;
export function applyClassCalibration<Entropies>(
  prediction: ClassPrediction<Entropies>,
  calibration: ClassCalibration,
): ClassPrediction<Entropies>;
export function applyClassCalibration(
  prediction: ClassProbabilities,
  calibration: ClassCalibration,
): Pick<ClassPrediction, 'probabilities'>;
export function applyClassCalibration(
  prediction: ClassProbabilities<unknown> &
    Partial<Omit<ClassPrediction<unknown>, 'probabilities'>>,
  calibration: ClassCalibration,
): object {
  const where = 'applyClassCalibration';
  const {probabilities, shape} = readChoices(where, prediction as AnyClassProbabilities);
  checkStored(where, calibration, 'fitClassCalibration', ['classTemperature']);
  const temperature = checkPositive(where, 'calibration.temperature', calibration.temperature);
  const tempered = probabilities.map((row) => temper(row.map(logProbability), temperature));
  const {multiLabel} = prediction;
  const values = multiLabel ? tempered.map(([, p]) => p) : tempered;
  const result = {probabilities: nest(values, shape), ...(multiLabel && {multiLabel})};
  if (!('mutualInformation' in prediction)) return result;

  const [before, epistemic] = (['entropy', 'mutualInformation'] as const).map(
    (field) => readField(where, field, prediction[field], shape).values,
  );
  const total = tempered.map(entropy);
  const information = total.map((value, n) =>
    before[n] > 0 ? (value * epistemic[n]) / before[n] : 0,
  );
  const aleatoric = total.map((value, n) => value - information[n]);
  return {
    ...result,
    entropy: nest(total, shape),
    aleatoricEntropy: nest(aleatoric, shape),
    mutualInformation: nest(information, shape),
  };
}
