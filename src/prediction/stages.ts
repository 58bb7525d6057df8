import * as tf from '@tensorflow/tfjs-core';
import type {ModelDraw, Operation} from './operation';
import {bindAll, type Plan} from './plan';

// A network narrows with depth, and a chunk that suits its first layers would leave its last ones
// paying for calls that do little. So chunks are joined as they shrink.

/** Joining costs a copy, which pays once it divides the calls by this much. */
const MIN_GROWTH = 4;

/** Consecutive operations of a plan's branch. */
export interface Stage {
  operations: Operation[];
  /** The slots that it is handed. */
  inputs: number[];
  /** How many chunks it takes at once. */
  chunks: number;
}

/**
 * Cuts the branch into stages. The first takes one chunk, and the last only joins the outputs.
 *
 * @param fitting gives the chunks that fit together from a slot onwards.
 */
export function stagesOf(plan: Plan, fitting: (slot: number) => number): Stage[] {
  const {branch, frontier, output} = plan;
  const lastUse = new Map(branch.flatMap(({inputs}, i) => inputs.map((slot) => [slot, i])));
  const stages: Stage[] = [{operations: [], inputs: frontier, chunks: 1}];
  let live = frontier;
  branch.forEach((operation, i) => {
    const chunks = fitting(Math.min(...live));
    if (chunks >= MIN_GROWTH * stages[stages.length - 1].chunks) {
      stages.push({operations: [], inputs: live, chunks});
    }
    stages[stages.length - 1].operations.push(operation);
    const isNeeded = (slot: number) => slot === output || (lastUse.get(slot) ?? -1) > i;
    live = [...live, ...operation.outputs].filter(isNeeded);
  });
  return [...stages, {operations: [], inputs: [output], chunks: Infinity}];
}

function repeat(x: tf.Tensor, times: number): tf.Tensor {
  if (times === 1) return x;
  const copies = tf.tile(tf.reshape(x, [1, x.size]), [times, 1]);
  return tf.reshape(copies, [times * x.shape[0], ...x.shape.slice(1)]);
}

/**
 * The outputs of `draws`, one after another, for the rows whose trunks are given chunk by chunk.
 * Several draws take a single chunk. For use inside a tidy.
 */
export function runStages(stages: Stage[], trunks: tf.Tensor[][], draws: ModelDraw[]): tf.Tensor {
  const runs = stages.map(({operations, inputs}, s) =>
    bindAll(operations, draws, stages[s + 1]?.inputs ?? inputs),
  );
  const joined = (s: number, chunks: tf.Tensor[][]): tf.Tensor[] => {
    const parts: tf.Tensor[][] = [];
    for (let first = 0, step = stages[s].chunks; first < chunks.length; first += step) {
      parts.push(tf.tidy(() => run(s, chunks.slice(first, first + step))));
    }
    return parts.length === 1
      ? parts[0]
      : parts[0].map((_, k) => tf.concat(parts.map((p) => p[k])));
  };
  const run = (s: number, chunks: tf.Tensor[][]): tf.Tensor[] => {
    const given =
      s > 0 ? tf.tidy(() => joined(s - 1, chunks)) : chunks[0].map((x) => repeat(x, draws.length));
    return runs[s](new Map(given.map((x, k) => [stages[s].inputs[k], x])));
  };
  // A clone, since with no noise the output is the trunk's own tensor.
  return tf.clone(run(stages.length - 1, trunks)[0]);
}
