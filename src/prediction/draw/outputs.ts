import * as tf from '@tensorflow/tfjs-core';
import {rowSize, sliceRows, type Rows} from '../../tfjs/model/feeds';
import type {Plan} from '../plan/plan';
import type {Member} from '../read/members';
import type {Request} from '../read/request';
import {bindStages} from './bind-stages';
import {chunkingOf} from './chunking';

/** A member's outputs under one draw, for some consecutive rows. */
export interface Outputs extends Rows {
  member: Member;
  /** Draws are numbered member by member. */
  draw: number;
  /** Counted from the start of the batch. */
  firstRow: number;
}

/** Rows `start` … `end` − 1 as the tensors that the model takes. */
export function inputTensors({model}: Member, xs: Rows[], start: number, end: number): tf.Tensor[] {
  return xs.map((x, i) => {
    const {values, shape} = sliceRows(x, start, end);
    return tf.cast(tf.tensor(values, shape), model.inputs[i].dtype);
  });
}

/**
 * Every draw of one member on a batch, a few draws at a time. Each row meets the draws in order, and
 * memory stays bounded.
 */
export async function* drawOutputs(
  {members, samples, batchSize}: Request,
  index: number,
  plan: Plan,
  xs: Rows[],
): AsyncGenerator<Outputs[]> {
  const member = members[index];
  const {chunk, block, stack, stages} = chunkingOf(plan, xs, batchSize);
  for (let firstRow = 0; firstRow < xs[0].shape[0]; firstRow += block) {
    const rows = Math.min(block, xs[0].shape[0] - firstRow);
    const trunks: tf.Tensor[][] = [];
    try {
      for (let start = firstRow; start < firstRow + rows; start += chunk) {
        trunks.push(tf.tidy(() => plan.trunk(inputTensors(member, xs, start, start + chunk))));
      }
      for (let first = 0; first < samples; first += stack) {
        const draws = Array.from({length: Math.min(stack, samples - first)}, (_, t) => first + t);
        const y = tf.tidy(() => bindStages(stages, draws)(trunks));
        const all = {shape: y.shape, values: await y.data<'float32'>().finally(() => y.dispose())};
        yield draws.map((draw, t) => {
          const {values, shape} = sliceRows(all, t * rows, (t + 1) * rows);
          return {values, shape, member, draw: index * samples + draw, firstRow};
        });
      }
    } finally {
      tf.dispose(trunks);
    }
  }
}

/** @param rowsBefore is the number of rows in earlier batches. */
export function checkOutputs(where: string, outputs: Outputs, rowsBefore: number): void {
  const {values, shape, member, firstRow} = outputs;
  if (member.head && shape.at(-1) !== member.head.width) {
    throw new Error(
      `${where}: the head's width is ${member.head.width}, but its layer outputs ${shape.at(-1)} values.`,
    );
  }
  for (let i = 0; i < values.length; i++) {
    if (values[i] - values[i] === 0) continue;
    const row = rowsBefore + firstRow + Math.floor(i / rowSize(outputs));
    throw new Error(
      `${where}: the model gives ${values[i]} for row ${row}. Either its weights are not finite, ` +
        'or that row lies far outside the training data.',
    );
  }
}
