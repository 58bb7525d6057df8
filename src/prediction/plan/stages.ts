import * as tf from '@tensorflow/tfjs-core';
import {bindAll, lastUses, type Operation} from './operation';
import type {Stage} from './plan';

// A network narrows with depth, and a chunk that suits its first layers would leave its last ones
// paying for calls that do little. So chunks are joined as they shrink.

/** Joining costs a copy, which pays once it divides the calls by this much. */
const MIN_GROWTH = 4;

function repeat(x: tf.Tensor, times: number): tf.Tensor {
  if (times === 1) return x;
  const row = tf.reshape(x, [x.size]);
  // On wasm, adding zeros takes a small part of the time of tf.tile, and so does its gradient.
  const copies =
    x.dtype === 'float32' ? tf.add(tf.fill([times, x.size], 0), row) : tf.tile(row, [times]);
  return tf.reshape(copies, [times * x.shape[0], ...x.shape.slice(1)]);
}

/** Cuts the operations that lead from the slots `shared` to `output` into a plan's stages. */
export function stagesOf(
  branch: Operation[],
  shared: number[],
  output: number,
  fitting: (slot: number) => number,
): Stage[] {
  const lastUse = lastUses(branch);
  const cuts = [{start: 0, inputs: shared, chunks: 1}];
  let live = shared;
  branch.forEach((operation, i) => {
    const chunks = fitting(Math.min(...live));
    if (chunks >= MIN_GROWTH * cuts[cuts.length - 1].chunks) {
      cuts.push({start: i, inputs: live, chunks});
    }
    const isNeeded = (slot: number) => slot === output || (lastUse.get(slot) ?? -1) > i;
    live = [...live, ...operation.outputs].filter(isNeeded);
  });
  return cuts.map(({start, inputs, chunks}, s) => ({
    chunks,
    bind(draws) {
      const next = cuts.at(s + 1);
      const run = bindAll(
        branch.slice(start, next?.start),
        draws,
        inputs,
        next?.inputs ?? [output],
      );
      return s > 0 ? run : (xs) => run(xs.map((x) => repeat(x, draws.length)));
    },
  }));
}
