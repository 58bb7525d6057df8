import * as tf from '@tensorflow/tfjs-core';
import * as tfl from '@tensorflow/tfjs-layers';
import {readTable, type Data} from '../core/data';
import {refuse} from '../core/options';
import {dimensionsOf} from '../distributions/gaussian/layout';
import {gaussianNll, mse} from '../distributions/gaussian/losses';
import {rowSize, type Port, type Rows} from '../tfjs/model/feeds';
import {headLayersOf} from '../layers/heads/find';

export interface Target extends Port {
  /** D, for a Gaussian head. */
  dimensions?: number;
  /** K, for integer labels. */
  classes?: number | null;
}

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

function lossOf({loss, outputNames}: tfl.LayersModel, output: number): unknown {
  return Array.isArray(loss) ? loss[output] : forOutput(loss, outputNames[output]);
}

/** The targets of a compiled model. Losses and metrics that would misread an output are refused. */
export function targetPorts(where: string, model: tfl.LayersModel): Target[] {
  return headLayersOf(model).map((layer, i) => {
    const head = layer?.head;
    const name = model.outputNames[i];
    const loss = lossOf(model, i);
    const metrics = [forOutput(model.metrics, name)].flat();
    const {shape} = model.outputs[i];
    const withWidth = (width: number | null) => ({name, shape: [...shape.slice(0, -1), width]});
    if (!head) {
      if (loss === gaussianNll) return withWidth(dimensionsOf(shape.at(-1) ?? 0) ?? null);
      if (isStock(loss) && metrics.includes(mse)) {
        throw new Error(
          `${where}: bayes.metrics.mse reads a Gaussian head, and the output '${name}' is not ` +
            "one. Compile with metrics: ['mse'].",
        );
      }
      const isSparse = loss === 'sparseCategoricalCrossentropy';
      return isSparse ? {...withWidth(1), classes: shape.at(-1)} : {name, shape};
    }
    const refuseStock = (kind: string, entry: unknown, ours: string) => {
      const label = typeof entry === 'string' ? `'${entry}'` : 'from tf.js';
      throw new Error(
        `${where}: the ${kind} ${label} would take the Gaussian head's Cholesky factor for part ` +
          `of its prediction. Compile with ${ours}.`,
      );
    };
    if (isStock(loss)) refuseStock('loss', loss, 'loss: bayes.losses.gaussianNll');
    const metric = metrics.find(isStock);
    if (metric) refuseStock('metric', metric, 'metrics: [bayes.metrics.mse]');
    return {...withWidth(head.dimensions), dimensions: head.dimensions};
  });
}

/** A sentence for a run that diverged, if `gaussianNll` read an output that no head makes. */
export function missingHeadHint(model: tfl.LayersModel): string {
  const isBare = headLayersOf(model).some((head, i) => !head && lossOf(model, i) === gaussianNll);
  return isBare ? ' gaussianNll needs a positive diagonal: end the model with a gaussianHead.' : '';
}

/** tf.js gives a label that names no class a loss of 0. */
export function checkLabels(where: string, name: string, labels: Rows, classes: number): void {
  const at = labels.values.findIndex((v) => !Number.isInteger(v) || v < 0 || v >= classes);
  if (at < 0) return;
  const row = Math.floor(at / rowSize(labels));
  refuse(where, `${name}[${row}]`, `a class from 0 to ${classes - 1}`, labels.values[at]);
}

/** A smaller spread, relative to the values, is float64's own rounding in a constant column. */
const LEAST_SPREAD = 1e-13;
/** The share of a target's range that rounding to float32 may take. */
const MAX_ROUNDING = 0.02;

/** Refuses targets whose variation float32 cannot hold. Tensors have been rounded already. */
export function checkResolution(where: string, name: string, y: Data, columns: number): void {
  if (y instanceof tf.Tensor) return;
  const {values} = readTable(where, name, y);
  for (let k = 0; k < columns; k++) {
    let [low, high, rounding] = [Infinity, -Infinity, 0];
    for (let i = k; i < values.length; i += columns) {
      [low, high] = [Math.min(low, values[i]), Math.max(high, values[i])];
      rounding = Math.max(rounding, Math.abs(Math.fround(values[i]) - values[i]));
    }
    if (high - low > LEAST_SPREAD * Math.abs(high) && rounding > MAX_ROUNDING * (high - low)) {
      throw new Error(
        `${where}: column ${k} of ${name} runs from ${low} to ${high}, which models cannot tell ` +
          'apart, since they compute in float32. Subtract an offset, or change the units.',
      );
    }
  }
}
