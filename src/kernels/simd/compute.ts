import * as tf from '@tensorflow/tfjs-core';
import {
  CopyingWorkspace,
  hasSimd,
  SharedWorkspace,
  type WasmBackend,
  type Workspace,
} from './workspace';

/** Sixteen multiply-adds in a product take about as long as one elementwise operation. */
export const productWork = (multiplyAdds: number): number => multiplyAdds / 16;

/** Whether the SIMD route should take these tensors, for `work` elementwise operations. */
export function simdTakes(work: number, ...tensors: (tf.Tensor | undefined)[]): boolean {
  const suits = tf.getBackend() === 'wasm';
  const readable = (t?: tf.Tensor) => !t || (t.dtype === 'float32' && t.size > 0 && !t.isDisposed);
  return suits && work > 0 && tensors.every(readable) && hasSimd();
}

let copying: Workspace | undefined;
const shared = new WeakMap<object, Workspace>();

const copyingWorkspace = (): Workspace => (copying ??= new CopyingWorkspace());

function activeWorkspace(): Workspace {
  if (tf.getBackend() !== 'wasm') return copyingWorkspace();
  const backend = tf.backend() as WasmBackend;
  if (!shared.has(backend)) {
    // The multithreaded build does not export its memory.
    const memory = backend.wasm.asm?.memory;
    shared.set(backend, memory ? new SharedWorkspace(backend, memory) : copyingWorkspace());
  }
  return shared.get(backend)!;
}

function within<T>(workspace: Workspace, body: (w: Workspace) => T): T {
  try {
    return body(workspace);
  } finally {
    workspace.release();
  }
}

type Body = (w: Workspace, ...addresses: number[]) => void;

/** Makes float tensors that `body` fills, given their addresses. It may call no tf.js op. */
export function computeAll(shapes: number[][], body: Body): tf.Tensor[] {
  return within(activeWorkspace(), (w) => w.produce(shapes, (addresses) => body(w, ...addresses)));
}

export function compute<T extends tf.Tensor>(shape: number[], body: Body): T {
  return computeAll([shape], body)[0] as T;
}

/** The same for a plain array, whatever the backend. */
export function computeArray(count: number, body: Body): Float32Array {
  return within(copyingWorkspace(), (w) => {
    const address = w.scratch(count);
    body(w, address);
    return w.floats(address, count).slice();
  });
}

/** For a result that is no tensor. */
export const inspect = <T>(body: (w: Workspace) => T): T => within(activeWorkspace(), body);
