import * as tf from '@tensorflow/tfjs-core';
import {mendGradient} from '../registry';

/** Adds both margins of one axis to the values that they mirror. `edge` values are not mirrored. */
function foldMargins(dy: tf.Tensor, axis: number, [before, after]: number[], edge: number) {
  const size = dy.shape[axis]! - before - after;
  const part = (start: number, length: number) =>
    tf.slice(
      dy,
      dy.shape.map((_, i) => (i === axis ? start : 0)),
      dy.shape.map((all, i) => (i === axis ? length : all)),
    );
  const fold = (sum: tf.Tensor, start: number, length: number, at: number) => {
    if (length === 0) return sum;
    const room = dy.shape.map((_, i): [number, number] =>
      i === axis ? [at, size - at - length] : [0, 0],
    );
    return tf.add(sum, tf.pad(tf.reverse(part(start, length), axis), room));
  };
  return fold(fold(part(before, size), 0, before, edge), before + size, after, size - edge - after);
}

/** tf.js drops the gradient of the mirrored margins, as if they were constants. */
export function mendMirrorPadGradient(): void {
  mendGradient<tf.MirrorPadAttrs>(tf.MirrorPad, (dy, _, {paddings, mode}) => ({
    x: () =>
      paddings.reduce(
        (sum, margins, axis) => foldMargins(sum, axis, margins, mode === 'reflect' ? 1 : 0),
        dy,
      ),
  }));
}
