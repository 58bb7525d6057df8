import * as tf from '@tensorflow/tfjs-core';

/** The private parts of tf.js's wasm backend that are used here. */
interface WasmBackend extends tf.KernelBackend {
  wasm: {
    asm?: {memory?: WebAssembly.Memory};
    /** The multithreaded build's memory. */
    wasmMemory?: WebAssembly.Memory;
    _malloc(bytes: number): number;
    _free(address: number): void;
  };
  dataIdMap: tf.DataStorage<{memoryOffset: number; shape: number[]; refCount: number}>;
}

/** A WebAssembly memory and its allocator. Addresses are in bytes. */
export interface Heap {
  memory: WebAssembly.Memory;
  /** Returns 0 if there is no room. It may grow the memory, which detaches all views of it. */
  allocate(bytes: number): number;
  free(address: number): void;
}

/** The backend's allocator reads a request of 2 GB or more as negative, and corrupts its heap. */
const MAX_BYTES = 2 ** 31 - 2 ** 17;

const heaps = new WeakMap<WasmBackend, Heap>();
const backend = () => tf.engine().backend as WasmBackend;

/** The heap of the wasm backend, which must be the active one. */
export function backendHeap(): Heap {
  const {wasm} = backend();
  let heap = heaps.get(backend());
  if (!heap) {
    heap = {
      memory: wasm.asm?.memory ?? wasm.wasmMemory!,
      allocate: (bytes) => (bytes <= MAX_BYTES ? wasm._malloc(bytes) >>> 0 : 0),
      free: (address) => wasm._free(address),
    };
    heaps.set(backend(), heap);
  }
  return heap;
}

/** A tensor from another backend is moved to the heap first. */
const addressOf = (tensor: tf.Tensor) => backend().dataIdMap.get(tensor.dataId).memoryOffset;

/** The values of float tensors where they lie. The next allocation may detach these views. */
export function viewsOf(tensors: tf.Tensor[]): Float32Array[] {
  // Finding an address can itself allocate.
  const addresses = tensors.map(addressOf);
  const {buffer} = backendHeap().memory;
  return tensors.map(({size}, i) => new Float32Array(buffer, addresses[i], size));
}

/** A float tensor whose values are yet to be written. */
export function emptyTensor<T extends tf.Tensor>(shape: number[]): T {
  const bytes = 4 * tf.util.sizeFromShape(shape);
  if (bytes <= MAX_BYTES) {
    const dataId = backend().write(null!, shape, 'float32');
    const tensor = tf.engine().makeTensorFromTensorInfo({dataId, shape, dtype: 'float32'});
    if (addressOf(tensor)) return tensor as T;
    tensor.dispose();
  }
  const megabytes = Math.ceil(bytes / 2 ** 20);
  throw new Error(`WebAssembly has no room for ${megabytes} MB more. Use a smaller batch.`);
}

/** A second tensor on the same values, where the backend's own `clone` would copy them. */
export function alias(tensor: tf.Tensor): tf.Tensor {
  backend().incRef(tensor.dataId);
  return tf.engine().makeTensorFromTensorInfo(tensor);
}

/** Whether no other tensor shares this one's values, so that writing to them changes it alone. */
export const isUnshared = (tensor: tf.Tensor): boolean =>
  backend().dataIdMap.get(tensor.dataId).refCount === 1;

/** The rank that a tensor's values were first given, before any reshape. */
export const storedRank = (tensor: tf.Tensor): number =>
  backend().dataIdMap.get(tensor.dataId).shape.length;
