import * as tf from '@tensorflow/tfjs-core';
import type * as tfl from '@tensorflow/tfjs-layers';
import {toTensor} from '../tfjs/model/feeds';
import {countRows, type Examples, type Pass} from './examples';

/** The data loss, then the other entries of `metricsNames`. Stock `evaluate` mixes up outputs. */
function score(model: tfl.LayersModel, {xs, ys}: Examples): tf.Tensor {
  const outputs = [model.call(xs.map(toTensor), {})].flat();
  const targets = ys.map(toTensor);
  const losses = model.lossFunctions.map((loss, i) => tf.mean(loss(targets[i], outputs[i])));
  const metrics = model.metricsTensors.map(([metric, i]) =>
    tf.mean(metric(targets[i], outputs[i])),
  );
  return tf.stack([tf.addN(losses), ...metrics]);
}

/** The `val_` logs: means over all validation rows. As in tf.js, `val_loss` has no penalties. */
export async function validate(
  where: string,
  model: tfl.LayersModel,
  pass: Pass,
): Promise<tfl.Logs> {
  const totals = model.metricsNames.map(() => 0);
  let rows = 0;
  for await (const batch of pass()) {
    const scores = tf.tidy(() => score(model, batch));
    const values = await scores.data().finally(() => scores.dispose());
    values.forEach((value, i) => (totals[i] += value * countRows(batch)));
    rows += countRows(batch);
  }
  if (rows === 0) throw new Error(`${where}: validationData gave no batches.`);
  const logs = Object.fromEntries(
    model.metricsNames.map((name, i) => [`val_${name}`, totals[i] / rows]),
  );
  return {...logs, val_nll: logs.val_loss};
}
