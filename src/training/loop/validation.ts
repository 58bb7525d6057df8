import * as tf from '@tensorflow/tfjs-core';
import type * as tfl from '@tensorflow/tfjs-layers';
import {countRows, type Pass} from '../data/examples';
import {totalWeight} from '../data/weights';
import {addScores, keepScores, meanLogs, type Totals} from './logs';
import type {Objective} from './objective';

/** The `val_` logs: means over all validation rows. As in tf.js, `val_loss` has no penalties. */
export async function validate(
  where: string,
  objective: Objective,
  names: string[],
  pass: Pass,
): Promise<tfl.Logs> {
  const totals: Totals = [];
  for await (const batch of pass()) {
    const meanWeight = totalWeight(batch) / countRows(batch);
    if (meanWeight === 0) continue;
    const scores = tf.tidy(() => keepScores(objective.score(batch, meanWeight, {})));
    await addScores(totals, scores);
  }
  if (totals.length === 0) {
    throw new Error(`${where}: validationData gave no batches, or only rows of weight 0.`);
  }
  const logs = meanLogs(
    names.map((name) => `val_${name}`),
    totals,
  );
  return {...logs, val_nll: logs.val_loss};
}
