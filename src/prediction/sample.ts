import * as tf from '@tensorflow/tfjs-core';
import type {Shape} from '../tfjs/layer-parts';
import {rowSize, type Feeds, type Rows} from '../tfjs/model/feeds';
import {readInputRows} from './read/inputs';
import {checkAlike, outputShape} from './read/members';
import {readRequest, type SampleOptions} from './read/request';
import type {Reducer} from './reduce/reducer';
import {runPrediction} from './run';
import type {ModelsOrPosteriors} from './weight-posterior';

/** A gigabyte of float32. */
const MAX_VALUES = 2 ** 28;

/** An open axis counts as 1, so check again once the model has run. */
export function checkSize(where: string, shape: Shape, limit: number): void {
  const sizes = shape.map((size) => size ?? 1);
  if (tf.util.sizeFromShape(sizes) <= limit) return;
  throw new Error(
    `${where}: the result would hold ${sizes.join(' × ')} values, and the limit is ${limit}. ` +
      'Take fewer samples or rows at a time, or use bayes.predict, which keeps only the moments.',
  );
}

function collect(draws: number, rows: number): Reducer<Rows> {
  let all: Rows;
  return {
    add(outputs) {
      if (!all) {
        const shape = [draws, rows, ...outputs.shape.slice(1)];
        checkSize('sample', shape, MAX_VALUES);
        all = {shape, values: new Float32Array(tf.util.sizeFromShape(shape))};
      }
      all.values.set(outputs.values, (outputs.draw * rows + outputs.firstRow) * rowSize(outputs));
    },
    finish: () => all,
  };
}

/**
 * The model's outputs under draws from its posterior, as a tensor [draws, N, ...outputs] for the
 * caller to dispose. One draw is one set of weights and dropout masks, for all rows. An ensemble's
 * draws come member by member.
 */
export async function sample(
  models: ModelsOrPosteriors,
  x: Feeds,
  options: SampleOptions = {},
): Promise<tf.Tensor> {
  const request = readRequest('sample', models, options);
  const {members, draws} = request;
  checkAlike('sample', members, outputShape);
  const inputs = await readInputRows(request, x);
  checkSize('sample', [draws, inputs.rows, ...outputShape(members[0]).slice(1)], MAX_VALUES);
  const [{values, shape}] = await runPrediction(request, inputs, {
    start: () => collect(draws, inputs.rows),
  });
  return tf.tensor(values, shape);
}
