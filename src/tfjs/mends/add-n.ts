// A WebGPU shader binds at most 8 buffers, and addN needs one for each term and one for the sum.
// With more terms the shader is invalid, and tf.js returns whatever the output buffer held.
import * as tf from '@tensorflow/tfjs-core';
import {mendKernel} from '../registry';

const MAX_TERMS = 7;

/** `tf.addN` for any number of terms on any backend, whether or not `accelerate()` was called. */
export const addAll = <T extends tf.Tensor>(terms: T[]): T =>
  tf.tidy(() => terms.slice(1).reduce((sum, term) => tf.add<T>(sum, term), tf.clone(terms[0])));

export function mendAddN(): void {
  mendKernel(tf.AddN, 'webgpu', (inputs) => {
    const terms = Object.values(inputs);
    return terms.length > MAX_TERMS ? addAll(terms) : undefined;
  });
}
