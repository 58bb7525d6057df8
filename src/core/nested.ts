import * as tf from '@tensorflow/tfjs-core';

/** Row-major values as nested arrays. tf.js's own version leaves spare room in every array. */
export function nest<T>(values: ArrayLike<unknown>, shape: readonly number[]): T[] {
  let next = 0;
  const build = (axis: number): unknown[] => {
    const list = new Array<unknown>(shape[axis]);
    const isLast = axis === shape.length - 1;
    for (let i = 0; i < list.length; i++) list[i] = isLast ? values[next++] : build(axis + 1);
    return list;
  };
  return build(0) as T[];
}

/** About how many bytes nested arrays of numbers take: 8 for a number, and 56 for an array. */
export function nestedBytes(shape: number[]): number {
  return 8 * tf.util.sizeFromShape(shape) + 56 * tf.util.sizeFromShape(shape.slice(0, -1));
}

/**
 * A type argument that the caller states or leaves at its default, and that is never inferred from
 * where the result goes. It is `NoInfer`, for TypeScript before 5.4 too.
 */
export type Stated<T> = [T][T extends unknown ? 0 : never];
