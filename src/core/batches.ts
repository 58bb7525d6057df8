import * as tf from '@tensorflow/tfjs-core';
import {refuse} from './options';

/** What is used of a tf.data dataset. */
export interface Dataset<T> {
  size?: number | null;
  iterator(): Promise<{next(): Promise<IteratorResult<T>>}>;
}

export type Batches<T> = Iterable<T> | AsyncIterable<T> | Dataset<T>;

function isDataset<T>(source: unknown): source is Dataset<T> {
  return typeof (source as Dataset<T> | undefined)?.iterator === 'function';
}

export function isBatches(source: unknown): source is Batches<unknown> {
  const object = Object(source);
  return isDataset(source) || Symbol.asyncIterator in object || Symbol.iterator in object;
}

export const BATCH_KEYS = ['xs', 'ys', 'sampleWeight'];

export function checkBatchKeys(where: string, name: string, batch: object): void {
  const unknown = Object.keys(batch).find((key) => !BATCH_KEYS.includes(key));
  if (unknown === undefined) return;
  throw new Error(
    `${where}: ${name} has the unknown key '${unknown}'. The keys are ${BATCH_KEYS.join(', ')}.`,
  );
}

function tensorsIn(value: unknown, depth = 2): tf.Tensor[] {
  if (value instanceof tf.Tensor) return [value];
  if (depth === 0 || typeof value !== 'object' || !value || ArrayBuffer.isView(value)) return [];
  return Object.values(value).flatMap((item) => tensorsIn(item, depth - 1));
}

/** Tensors are numbered in the order that they are made. */
export const latestTensorId = (): number => tf.tidy(() => tf.scalar(0).id);

/**
 * Passes each batch through `read`, then disposes the tensors that were made to produce it: on a
 * generator's way to its `yield`, or at any time in this pass by a tf.data dataset, which reads ahead.
 */
export async function* readBatches<T, Read>(
  where: string,
  source: Batches<T>,
  read: (batch: T, index: number) => Promise<Read>,
): AsyncGenerator<Read, void> {
  if (!isBatches(source)) refuse(where, 'the batches', 'iterable or a tf.data dataset', source);
  let [index, before] = [0, latestTensorId()];
  const batches = isDataset<T>(source)
    ? await source.iterator().then((iterator) => ({[Symbol.asyncIterator]: () => iterator}))
    : source;
  for await (const batch of batches) {
    const made = tensorsIn(batch).filter((tensor) => tensor.id > before);
    yield await read(batch, index++).finally(() => tf.dispose(made));
    if (batches === source) before = latestTensorId();
  }
}
