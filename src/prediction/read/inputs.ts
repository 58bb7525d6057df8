import * as tf from '@tensorflow/tfjs-core';
import {isBatches, readBatches, type Batches, type Dataset} from '../../core/batches';
import {inputPorts, readFeeds, type Feeds, type Rows} from '../../tfjs/model/feeds';
import type {Request} from './request';

type InputBatch = Feeds | {xs: Feeds; ys?: unknown; sampleWeight?: unknown};

/**
 * Rows in memory, or batches of them: a tf.data dataset, an iterable, or a function that returns one.
 * A batch may be the `{xs, ys}` that `fitDataset` takes, of which only `xs` is read.
 */
export type PredictionData =
  InputBatch | Batches<InputBatch> | Dataset<unknown> | (() => Batches<InputBatch>);

/** Checked inputs. Each batch has one table for each input of the model. */
export interface Inputs {
  batches: Iterable<Rows[]> | AsyncIterable<Rows[]>;
  /** The number of rows in all batches, if it is known beforehand. */
  rows?: number;
}

const BATCH_KEYS = ['xs', 'ys', 'sampleWeight'];

function readBatch({where, members}: Request, name: string, batch: unknown): Promise<Rows[]> {
  const ports = inputPorts(members[0].model);
  const isKeyed = ports.every((port) => port.name in Object(batch));
  if (isKeyed || !('xs' in Object(batch))) return readFeeds(where, name, batch as Feeds, ports);
  const {xs} = batch as {xs: Feeds};
  const unknown = Object.keys(batch as object).find((key) => !BATCH_KEYS.includes(key));
  if (unknown === undefined) return readFeeds(where, name, xs, ports);
  throw new Error(
    `${where}: ${name} has the unknown key '${unknown}'. The keys are ${BATCH_KEYS.join(', ')}.`,
  );
}

/** Rows that are all in memory, as one batch. */
export async function readInputRows(request: Request, x: unknown): Promise<Required<Inputs>> {
  const xs = await readBatch(request, 'x', x);
  return {batches: [xs], rows: xs[0].shape[0]};
}

/** Arrays are iterable too. A list of tensors holds the inputs of a model that has several. */
function holdsBatches(x: unknown, inputCount: number): x is Batches<unknown> {
  if (!Array.isArray(x)) return isBatches(x) && !ArrayBuffer.isView(x) && typeof x !== 'string';
  return x[0] instanceof tf.Tensor ? inputCount === 1 : 'xs' in Object(x[0]);
}

export async function readInputs(request: Request, data: PredictionData): Promise<Inputs> {
  const {where, members} = request;
  const x = typeof data === 'function' ? data() : data;
  if (!holdsBatches(x, members[0].model.inputs.length)) return readInputRows(request, x);
  if ('size' in x && x.size === Infinity) {
    throw new Error(`${where}: the dataset repeats without end. Limit it with take().`);
  }
  const read = async (batch: unknown, i: number) => readBatch(request, `in batch ${i}, x`, batch);
  return {batches: readBatches(where, x, read)};
}
