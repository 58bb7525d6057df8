import * as tf from '@tensorflow/tfjs-core';
import {packedSize} from '../distributions/gaussian/layout';
import {rowSize, type Feeds} from '../tfjs/model/feeds';
import {Sampler, type Models, type SampleOptions} from './sampler';

/** A gigabyte of float32. */
const MAX_VALUES = 2 ** 28;

export function checkSize(where: string, shape: number[], limit: number): void {
  if (tf.util.sizeFromShape(shape) <= limit) return;
  throw new Error(
    `${where}: the result would hold ${shape.join(' × ')} values, and the limit is ${limit}. ` +
      'Take fewer samples or rows at a time, or use bayes.predict, which keeps only the moments.',
  );
}

/**
 * The model's outputs under draws from its posterior, as a tensor [draws, N, ...outputs] for the
 * caller to dispose. One draw is one set of weights and dropout masks, for all rows. An ensemble's
 * draws come member by member.
 */
export async function sample(
  models: Models,
  x: Feeds,
  options: SampleOptions = {},
): Promise<tf.Tensor> {
  const sampler = new Sampler('sample', models, options);
  const xs = await sampler.read(x);
  const [rows] = xs[0].shape;
  // Open axes count as 1 here, and are checked again once the model has run.
  const {head, members} = sampler;
  const known = members[0].outputs[0].shape.slice(1).map((size) => size ?? 1);
  if (head) known[known.length - 1] = packedSize(head.dimensions);
  checkSize('sample', [sampler.draws, rows, ...known], MAX_VALUES);
  let shape: number[] = [];
  let values = new Float32Array();
  for await (const outputs of sampler.onRows(xs)) {
    if (shape.length === 0) {
      shape = [sampler.draws, rows, ...outputs.shape.slice(1)];
      checkSize('sample', shape, MAX_VALUES);
      values = new Float32Array(tf.util.sizeFromShape(shape));
    }
    values.set(outputs.values, (outputs.draw * rows + outputs.firstRow) * rowSize(outputs));
  }
  return tf.tensor(values, shape);
}
