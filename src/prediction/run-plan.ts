import * as tf from '@tensorflow/tfjs-core';
import type * as tfl from '@tensorflow/tfjs-layers';
import {rowSize, sliceRows, type Rows} from '../tfjs/model/feeds';
import {chunkingOf} from './chunking';
import type {ModelDraw} from './operation';
import {bindAll, type Plan} from './plan';
import {runStages} from './stages';

/** A model's outputs under one draw, for some consecutive rows. */
export interface Outputs extends Rows {
  draw: number;
  firstRow: number;
}

export interface Draws {
  count: number;
  at(index: number): ModelDraw;
}

function runTrunk(model: tfl.LayersModel, plan: Plan, xs: Rows[]): tf.Tensor[] {
  const inputs = xs.map(({values, shape}, i) =>
    tf.cast(tf.tensor(values, shape), model.inputs[i].dtype),
  );
  return bindAll(plan.trunk, [], plan.frontier)(new Map(inputs.entries()));
}

/** Every draw of one model on `xs`. Each row meets the draws in order, and memory stays bounded. */
export async function* runPlan(
  model: tfl.LayersModel,
  plan: Plan,
  xs: Rows[],
  draws: Draws,
  batchSize?: number,
): AsyncGenerator<Outputs> {
  const [rows] = xs[0].shape;
  const inputSize = Math.max(...xs.map(rowSize));
  const {chunk, block, stack, stages} = chunkingOf(plan, rows, inputSize, batchSize);
  for (let firstRow = 0; firstRow < rows; firstRow += block) {
    const end = Math.min(rows, firstRow + block);
    const trunks: tf.Tensor[][] = [];
    try {
      for (let start = firstRow; start < end; start += chunk) {
        const part = xs.map((x) => sliceRows(x, start, start + chunk));
        trunks.push(tf.tidy(() => runTrunk(model, plan, part)));
      }
      for (let first = 0; first < draws.count; first += stack) {
        const length = Math.min(stack, draws.count - first);
        const group = Array.from({length}, (_, t) => draws.at(first + t));
        const y = tf.tidy(() => runStages(stages, trunks, group));
        const all = {shape: y.shape, values: await y.data<'float32'>().finally(() => y.dispose())};
        for (let t = 0, count = end - firstRow; t < length; t++) {
          yield {...sliceRows(all, t * count, (t + 1) * count), draw: first + t, firstRow};
        }
      }
    } finally {
      tf.dispose(trunks);
    }
  }
}
