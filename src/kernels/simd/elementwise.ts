import type * as tf from '@tensorflow/tfjs-core';
import {compute} from './compute';
import type {Workspace} from './workspace';

export const [ADD, SUBTRACT, MULTIPLY, DIVIDE] = [0, 1, 2, 3];

/** An operation on two arrays of `count` floats. `to` may be either of them. */
export function combine(
  w: Workspace,
  operation: number,
  a: number,
  b: number,
  to: number,
  count: number,
): void {
  w.simd.binary(operation, a, 0, 0, b, 0, 0, to, 1, count);
}

export function leakyRelu(x: tf.Tensor, slope: number): tf.Tensor {
  return compute(x.shape, (w, y) => w.simd.leakyRelu(w.read(x), y, x.size, slope));
}

export function leakyReluGradient(x: tf.Tensor, dy: tf.Tensor, slope: number): tf.Tensor {
  return compute(x.shape, (w, dx) =>
    w.simd.leakyReluGradient(w.read(x), w.read(dy), dx, x.size, slope),
  );
}

interface Axis {
  size: number;
  /** Whether each operand varies along it. */
  a: boolean;
  b: boolean;
}

/** The axes of a broadcast, innermost first, with neighbours that broadcast alike merged. */
function mergeAxes(a: number[], b: number[]): Axis[] {
  const axes: Axis[] = [];
  for (let i = 1; i <= Math.max(a.length, b.length); i++) {
    const [left, right] = [a.at(-i) ?? 1, b.at(-i) ?? 1];
    const axis = {size: Math.max(left, right), a: left > 1, b: right > 1};
    const last = axes.at(-1);
    if (last?.a === axis.a && last.b === axis.b) last.size *= axis.size;
    else if (axis.size > 1) axes.push(axis);
  }
  return axes;
}

const UNIT: Axis = {size: 1, a: true, b: true};

/** A broadcast operation with result `shape`, or undefined when that takes over three loops. */
export function binary(operation: number, a: tf.Tensor, b: tf.Tensor, shape: number[]) {
  const [inner = UNIT, middle = UNIT, outer = UNIT, more] = mergeAxes(a.shape, b.shape);
  if (more) return undefined;
  const [aLine, bLine] = [inner.a ? 4 * inner.size : 4, inner.b ? 4 * inner.size : 4];
  const [aPitch, bPitch] = [middle.a ? aLine : 0, middle.b ? bLine : 0];
  const aStep = outer.a ? (4 * a.size) / outer.size : 0;
  const bStep = outer.b ? (4 * b.size) / outer.size : 0;
  return compute(shape, (w, to) => {
    const [left, right] = [w.read(a), w.read(b)];
    for (let i = 0; i < outer.size; i++) {
      // prettier-ignore
      w.simd.binary(
        operation,
        left + i * aStep, aPitch, Number(!inner.a),
        right + i * bStep, bPitch, Number(!inner.b),
        to + 4 * i * middle.size * inner.size, middle.size, inner.size,
      );
    }
  });
}
