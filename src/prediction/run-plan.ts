import * as tf from '@tensorflow/tfjs-core';
import type * as tfl from '@tensorflow/tfjs-layers';
import {rowSize, sliceRows, type Rows} from '../layers/feeds';
import {chunkingOf} from './chunking';
import type {ModelDraw} from './operation';
import {bindAll, type Plan, type Values} from './plan';

/** A model's outputs under one draw, for some consecutive rows. */
export interface Outputs extends Rows {
  draw: number;
  firstRow: number;
}

export interface Draws {
  count: number;
  at(index: number): ModelDraw;
}

function repeat(x: tf.Tensor, times: number): tf.Tensor {
  if (times === 1) return x;
  const copies = tf.tile(tf.reshape(x, [1, x.size]), [times, 1]);
  return tf.reshape(copies, [times * x.shape[0], ...x.shape.slice(1)]);
}

function runTrunk(model: tfl.LayersModel, plan: Plan, xs: Rows[]): tf.Tensor[] {
  const inputs = xs.map(({values, shape}, i) =>
    tf.cast(tf.tensor(values, shape), model.inputs[i].dtype),
  );
  return bindAll(plan.trunk, [], plan.frontier)(new Map(inputs.entries()));
}

/** The outputs of `draws`, one after another, for the rows whose trunks are given chunk by chunk. */
function runBranch(plan: Plan, trunks: tf.Tensor[][], draws: ModelDraw[]): tf.Tensor {
  const run = bindAll(plan.branch, draws, [plan.output]);
  const stacked = (trunk: tf.Tensor[]): Values =>
    new Map(trunk.map((x, i) => [plan.frontier[i], repeat(x, draws.length)]));
  return tf.concat(trunks.map((trunk) => tf.tidy(() => run(stacked(trunk))[0])));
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
  const {chunk, block, stack} = chunkingOf(plan, rows, Math.max(...xs.map(rowSize)), batchSize);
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
        const y = tf.tidy(() => runBranch(plan, trunks, group));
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
