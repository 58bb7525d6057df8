import * as tf from '@tensorflow/tfjs-core';
import {tapeDepth} from '../../tfjs/tape';
import {backendHeap, emptyTensor, viewsOf} from '../../tfjs/wasm/heap';
import {OUT_OF_MEMORY, type Runner, type Values} from './call';
import {KERNELS} from './module.generated';
import {runWasm, wasmInstructionSet} from './wasm';

let native: Runner | undefined;

/** Sends all calls to a native build from now on, or with `undefined` back to WebAssembly. */
export function useNative(runner: Runner | undefined): void {
  native = runner;
}

export const isNative = (): boolean => native !== undefined;

export const isAvailable = (): boolean =>
  tf.env().getFlags().WASM_HAS_SIMD_SUPPORT !== false &&
  (native !== undefined || wasmInstructionSet() !== undefined);

const isReadable = (t?: tf.Tensor) => !t || (t.dtype === 'float32' && t.size > 0 && !t.isDisposed);

/** Whether the engine can work on these tensors. Its gradients have no gradients of their own. */
export const takes = (...tensors: (tf.Tensor | undefined)[]): boolean =>
  tf.getBackend() === 'wasm' && tensors.every(isReadable) && tapeDepth() < 2 && isAvailable();

type Data = tf.Tensor | Values | undefined;

const isTensor = (data: Data): data is tf.Tensor => data !== undefined && !ArrayBuffer.isView(data);

/** Runs a kernel on tensors of the wasm backend, in place, and on plain arrays. */
export function launch(
  name: (typeof KERNELS)[number],
  numbers: (number | boolean)[],
  inputs: Data[],
  outputs: Data[],
): void {
  const all = inputs.concat(outputs);
  const tensors = all.filter(isTensor);
  const views = tensors.length > 0 ? viewsOf(tensors) : [];
  const status = (native ?? runWasm)({
    kernel: KERNELS.indexOf(name),
    numbers: numbers.map(Number),
    buffers: all.map((data) => (isTensor(data) ? views.shift() : data)),
    firstOutput: inputs.length,
    heap: tensors.length > 0 ? backendHeap() : undefined,
  });
  if (status === OUT_OF_MEMORY) {
    throw new Error(`The ${name} kernel has no room to work in. Use smaller inputs.`);
  }
  if (status) throw new Error(`The ${name} kernel was given sizes that do not fit: ${numbers}.`);
}

/** Makes a tensor that `fill` writes. */
export function compute<T extends tf.Tensor>(shape: number[], fill: (result: T) => void): T {
  const result = emptyTensor<T>(shape);
  try {
    fill(result);
    return result;
  } catch (error) {
    result.dispose();
    throw error;
  }
}
