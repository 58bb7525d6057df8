import * as tf from '@tensorflow/tfjs-core';
import * as tfl from '@tensorflow/tfjs-layers';
import {dimensionsOf} from '../gaussian/layout';
import {gaussianNll} from '../gaussian/losses';
import type {Port} from '../layers/feeds';
import {headsOf} from '../layers/gaussian-head';

const STOCK_FUNCTIONS = new Set<unknown>([
  ...Object.values(tf.losses),
  ...Object.values(tfl.metrics),
]);

const isStock = (entry: unknown) => typeof entry === 'string' || STOCK_FUNCTIONS.has(entry);

/** What `compile` was given for one output: `loss` and `metrics` may be keyed by output name. */
function forOutput(setting: unknown, name: string): unknown {
  const keyed = typeof setting === 'object' && setting !== null && !Array.isArray(setting);
  return keyed ? (setting as Record<string, unknown>)[name] : setting;
}

/** The shapes of a compiled model's targets. Losses and metrics that misread a head are refused. */
export function targetPorts(where: string, model: tfl.LayersModel): Port[] {
  return headsOf(model).map((head, i) => {
    const name = model.outputNames[i];
    const loss = Array.isArray(model.loss) ? model.loss[i] : forOutput(model.loss, name);
    const {shape} = model.outputs[i];
    const withWidth = (width: number | null) => ({name, shape: [...shape.slice(0, -1), width]});
    if (!head) {
      if (loss === gaussianNll) return withWidth(dimensionsOf(shape.at(-1) ?? 0) ?? null);
      return loss === 'sparseCategoricalCrossentropy' ? withWidth(1) : {name, shape};
    }
    const refuseStock = (kind: string, entry: unknown, ours: string) => {
      const label = typeof entry === 'string' ? `'${entry}'` : 'from tf.js';
      throw new Error(
        `${where}: the ${kind} ${label} would take the Gaussian head's Cholesky factor for part ` +
          `of its prediction. Compile with ${ours}.`,
      );
    };
    if (isStock(loss)) refuseStock('loss', loss, 'loss: bayes.losses.gaussianNll');
    const metric = [forOutput(model.metrics, name)].flat().find(isStock);
    if (metric) refuseStock('metric', metric, 'metrics: [bayes.metrics.mse]');
    return withWidth(head.dimensions);
  });
}
