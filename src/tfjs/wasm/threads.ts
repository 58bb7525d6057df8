import * as tf from '@tensorflow/tfjs-core';

interface WasmBackend extends tf.KernelBackend {
  wasm: {tfjs: {getThreadsCount(): number}};
}

const counts = new WeakMap<tf.KernelBackend, number>();

/** The threads of tf.js's own wasm kernels: more than one only in a cross-origin isolated page. */
export function wasmThreads(): number {
  const backend = tf.backend() as WasmBackend;
  if (!counts.has(backend)) counts.set(backend, backend.wasm.tfjs.getThreadsCount());
  return counts.get(backend)!;
}
