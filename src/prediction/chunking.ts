import * as tf from '@tensorflow/tfjs-core';
import type {Plan} from './plan';
import {stagesOf, type Stage} from './stages';

/** The values that a model's widest layer may output at once. GPUs want large batches. */
const CHUNK_VALUES: Record<string, number> = {cpu: 2 ** 18, wasm: 2 ** 18, tensorflow: 2 ** 21};
const GPU_CHUNK_VALUES = 2 ** 23;

/** Sampling weights costs little once this many chunks share them. */
const CHUNKS_PER_BLOCK = 32;
const MAX_BLOCK_VALUES = 2 ** 25;
const MAX_STACKED_DRAWS = 256;

interface Chunking {
  /** Rows that go through the widest layers together. */
  chunk: number;
  /** Rows that share one sampling of the weights, and whose trunk is held in memory. */
  block: number;
  /** Draws that go through the layers together, when the rows alone do not fill a chunk. */
  stack: number;
  stages: Stage[];
}

/** @param inputSize is the number of values in a row of the data. */
export function chunkingOf(
  plan: Plan,
  rows: number,
  inputSize: number,
  batchSize?: number,
): Chunking {
  const budget = CHUNK_VALUES[tf.getBackend()] ?? GPU_CHUNK_VALUES;
  const rowSize = (slot: number) => {
    const shape = plan.shapes[slot].slice(1);
    const known = shape.reduce<number>((size, length) => size * (length ?? 1), 1);
    // An open axis, such as time, is taken to be about as long as the input.
    return shape.slice(0, -1).includes(null) ? known * inputSize : known;
  };
  const sizes = plan.shapes.map((_, slot) => rowSize(slot));
  const widestFrom = (slot: number) => Math.max(...sizes.slice(slot));
  const held = [...plan.frontier, plan.output].reduce((size, slot) => size + rowSize(slot), 0);
  const weights = plan.branch.reduce((count, operation) => count + operation.weights, 1);
  const fitting = (total: number, each: number) => Math.max(1, Math.floor(total / each));

  const chunk = batchSize ?? fitting(budget, Math.max(inputSize, widestFrom(0)));
  const block = chunk * Math.min(CHUNKS_PER_BLOCK, fitting(MAX_BLOCK_VALUES, chunk * held));
  return {
    chunk,
    block,
    stack: Math.min(fitting(chunk, rows), fitting(budget, weights), MAX_STACKED_DRAWS),
    stages: stagesOf(plan, (slot) => (batchSize ? 1 : fitting(budget, chunk * widestFrom(slot)))),
  };
}
