import * as tf from '@tensorflow/tfjs-core';
import type * as tfl from '@tensorflow/tfjs-layers';
import type {Score} from './objective';

/** One batch's scores, as a single tensor that outlives a `tidy`. */
export type BatchScores = {values: tf.Tensor; weights: number[]};

export function keepScores(scores: Score[]): BatchScores {
  const values = tf.keep(tf.stack(scores.map(({value}) => value)));
  return {values, weights: scores.map(({weight}) => weight)};
}

/** For each log, the weighted sum and the total weight of the batches so far. */
export type Totals = [sum: number, weight: number][];

/** Adds a batch to `totals`, and disposes its tensor. */
export async function addScores(totals: Totals, {values, weights}: BatchScores): Promise<void> {
  const numbers = await values.data().finally(() => values.dispose());
  weights.forEach((weight, i) => {
    const [sum, total] = totals[i] ?? [0, 0];
    totals[i] = [sum + weight * numbers[i], total + weight];
  });
}

export function meanLogs(names: string[], totals: Totals): tfl.Logs {
  return Object.fromEntries(totals.map(([sum, weight], i) => [names[i], sum / weight]));
}
