import * as tf from '@tensorflow/tfjs-core';

const readsZeros = new WeakMap<tf.KernelBackend, boolean>();

/** tf.js reads WebGPU's memory through a canvas. Node has none, and some browsers' stays blank. */
function canvasIsBlank(): boolean {
  const backend = tf.backend();
  if (!readsZeros.has(backend)) {
    // tf.js always runs cos on the GPU.
    const blank = 'OffscreenCanvas' in globalThis && tf.tidy(() => tf.cos(0).dataSync()[0] === 0);
    readsZeros.set(backend, blank);
  }
  return readsZeros.get(backend)!;
}

/**
 * `tensor.dataSync()` for a function that cannot wait. Where WebGPU cannot give the values at once,
 * it throws an error that ends with `advice`.
 */
export function readSync(where: string, tensor: tf.Tensor, advice: string) {
  if (tf.getBackend() !== 'webgpu' || tensor.isDisposed) return tensor.dataSync();
  const message = `${where}: WebGPU cannot be read synchronously here. ${advice}`;
  if (canvasIsBlank()) throw new Error(message);
  try {
    return tensor.dataSync();
  } catch (cause) {
    throw new Error(message, {cause});
  }
}
