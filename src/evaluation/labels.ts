import {type Data, readRows} from '../core/data';
import {refuse} from '../core/options';
import type {Rows} from '../core/math/linalg';
import {sumOf} from '../core/math/statistics';

/** What scores read of a classifier's prediction. */
export interface ClassProbabilities {
  /** [N][K], each row summing to 1. */
  probabilities: Rows;
}

/** Loose enough for half precision, and for probabilities printed to three places. */
const SUM_TOLERANCE = 1e-2;
/** The least positive float32: a network's 0 stands for something smaller still. */
const LEAST_PROBABILITY = 2 ** -149;

/** ln p, finite even where p has underflowed to 0. */
export function logProbability(probability: number): number {
  return Math.log(Math.max(probability, LEAST_PROBABILITY));
}

export function readProbabilities(where: string, prediction: ClassProbabilities): number[][] {
  if (prediction?.probabilities == null) {
    const wanted = 'what predictClasses resolves to (is an await missing?)';
    refuse(where, 'the prediction', wanted, prediction);
  }
  const rows = readRows(where, 'prediction.probabilities', prediction.probabilities);
  rows.forEach((row, n) => {
    if (
      row.length < 2 ||
      row.some((p) => p < 0) ||
      Math.abs(sumOf(row, Number) - 1) > SUM_TOLERANCE
    ) {
      const wanted = 'two or more probabilities that sum to 1';
      refuse(where, `prediction.probabilities[${n}]`, wanted, row);
    }
  });
  return rows;
}

/** Class indices, from `[N]` or `[N, 1]` indices or from `[N, K]` one-hot rows. */
export function readLabels(where: string, labels: Data, probabilities: Rows): number[] {
  const rows = readRows(where, 'labels', labels);
  const [count, classes] = [probabilities.length, probabilities[0].length];
  const width = rows[0].length;
  if (rows.length !== count || (width !== 1 && width !== classes)) {
    const wanted = `[${count}] or [${count}, ${classes}], as predicted`;
    refuse(where, 'the shape of labels', wanted, [rows.length, width]);
  }
  return rows.map((row, n) => {
    if (width > 1) {
      const oneHot = sumOf(row, Number) === 1 && row.every((value) => value === 0 || value === 1);
      return oneHot ? row.indexOf(1) : refuse(where, `labels[${n}]`, 'one-hot', row);
    }
    const [label] = row;
    if (Number.isInteger(label) && label >= 0 && label < classes) return label;
    return refuse(where, `labels[${n}]`, `a class index from 0 to ${classes - 1}`, label);
  });
}
