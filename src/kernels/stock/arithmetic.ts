import * as tf from '@tensorflow/tfjs-core';
import {hostValues} from '../native/backend';
import {simdTakes} from '../simd/compute';
import {ADD, binary, DIVIDE, MULTIPLY, SUBTRACT} from '../simd/elementwise';
import {replaceKernel} from '../../tfjs/registry';

const OPERATIONS = {
  [tf.Add]: ADD,
  [tf.Sub]: SUBTRACT,
  [tf.Multiply]: MULTIPLY,
  [tf.RealDiv]: DIVIDE,
};

/** One pass does little for each value that tfjs-node has to copy, so its limit is lower. */
const COPY_COST = 16;

/** A view of values that have not been handed to TensorFlow yet, which then need not be. */
function onHost(x: tf.Tensor, shape: number[]): tf.Tensor | undefined {
  const values = hostValues(x);
  if (!values) return undefined;
  const known = tf.util.inferFromImplicitShape(shape, x.size);
  return tf.engine().makeTensor(values, [...known], x.dtype);
}

/**
 * Sends +, −, × and ÷ to the SIMD module. On tfjs-node that keeps the many small tensors of a step
 * in JavaScript, since each call into TensorFlow costs as much as thousands of their values.
 */
export function replaceArithmetic(): void {
  for (const backend of ['wasm', 'tensorflow']) {
    for (const [name, operation] of Object.entries(OPERATIONS)) {
      replaceKernel(name, backend, ({a, b}) => {
        const shape = tf.backend_util.assertAndGetBroadcastShape(a.shape, b.shape);
        const work = COPY_COST * tf.util.sizeFromShape(shape);
        return simdTakes(work, a, b) ? binary(operation, a, b, shape) : undefined;
      });
    }
  }
  replaceKernel<tf.ReshapeAttrs>(tf.Reshape, 'tensorflow', ({x}, {shape}) => onHost(x, shape));
  replaceKernel<tf.CastAttrs>(tf.Cast, 'tensorflow', ({x}, {dtype}) =>
    dtype === 'float32' && x.dtype === dtype ? tf.clone(x) : undefined,
  );
}
