import * as tf from '@tensorflow/tfjs-core';
import type {Stage} from '../plan/plan';

/**
 * Samples `draws`. The function takes what the trunk gave for each chunk of rows, and returns the
 * outputs of one draw after another. Several draws take a single chunk. Call both inside a tidy.
 */
export function bindStages(stages: Stage[], draws: number[]): (chunks: tf.Tensor[][]) => tf.Tensor {
  const runs = stages.map((stage) => stage.bind(draws));
  /** The results of stage `s` for all of `chunks`, joined. */
  const through = (s: number, chunks: tf.Tensor[][]): tf.Tensor[] => {
    const parts: tf.Tensor[][] = [];
    for (let first = 0, step = stages[s].chunks; first < chunks.length; first += step) {
      const group = chunks.slice(first, first + step);
      parts.push(tf.tidy(() => runs[s](s > 0 ? tf.tidy(() => through(s - 1, group)) : group[0])));
    }
    if (parts.length === 1) return parts[0];
    return parts[0].map((_, k) => tf.concat(parts.map((part) => part[k])));
  };
  // A clone, since with no noise the output is the trunk's own tensor.
  return (chunks) => tf.clone(through(stages.length - 1, chunks)[0]);
}
