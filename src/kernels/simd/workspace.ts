import * as tf from '@tensorflow/tfjs-core';
import {MODULE_BASE64, type SimdFunctions} from './module.generated';

/** The parts of tf.js's wasm backend that are used here. */
export interface WasmBackend extends tf.KernelBackend {
  wasm: {
    asm?: {memory?: WebAssembly.Memory};
    _malloc(bytes: number): number;
    _free(address: number): void;
  };
  dataIdMap: tf.DataStorage<{memoryOffset: number; shape: number[]}>;
}

const PAGE = 65536;
const CACHE_LINE = 64;
/** The backend's allocator reads a request of 2 GB or more as negative, and corrupts its heap. */
const MAX_BYTES = 2 ** 31 - 2 * PAGE;
const toCacheLine = (bytes: number) => CACHE_LINE * Math.ceil(bytes / CACHE_LINE);

let compiled: WebAssembly.Module | null | undefined;

/** The module, or null where the engine lacks SIMD or the page forbids compiling it. */
function simdModule(): WebAssembly.Module | null {
  if (compiled !== undefined) return compiled;
  try {
    compiled = new WebAssembly.Module(Uint8Array.from(atob(MODULE_BASE64), (c) => c.charCodeAt(0)));
  } catch {
    compiled = null;
  }
  return compiled;
}

export const hasSimd = (): boolean =>
  tf.env().getFlags().WASM_HAS_SIMD_SUPPORT !== false && simdModule() !== null;

function outOfMemory(floats: number): never {
  const megabytes = Math.ceil(floats / 2 ** 18);
  throw new Error(`WebAssembly has no room for ${megabytes} MB more. Use a smaller batch.`);
}

/** Memory for the SIMD functions to work in. Addresses are in bytes and counts in floats. */
export abstract class Workspace {
  readonly simd: SimdFunctions;

  constructor(protected readonly memory: WebAssembly.Memory) {
    const instance = new WebAssembly.Instance(simdModule()!, {env: {memory}});
    this.simd = instance.exports as unknown as SimdFunctions;
  }

  /** Uninitialized room, which lasts until `release`. */
  abstract scratch(count: number): number;
  abstract release(): void;
  protected abstract locate(tensor: tf.Tensor): number;
  /** Has `fill` write tensors of these shapes. */
  abstract produce(shapes: number[][], fill: (addresses: number[]) => void): tf.Tensor[];

  /** A view that the next allocation may detach. */
  floats(address: number, count: number): Float32Array {
    return new Float32Array(this.memory.buffer, address, count);
  }

  doubles(address: number, count: number): Float64Array {
    return new Float64Array(this.memory.buffer, address, count);
  }

  zeros(count: number): number {
    const address = this.scratch(count);
    this.floats(address, count).fill(0);
    return address;
  }

  /** The address of some values, to read only; 0 for none. */
  read(values?: tf.Tensor | ArrayLike<number>): number {
    if (!values) return 0;
    if (!('length' in values)) return this.locate(values);
    const address = this.scratch(values.length);
    this.floats(address, values.length).set(values);
    return address;
  }
}

/** Works inside the wasm backend's own memory, so that no tensor is copied. */
export class SharedWorkspace extends Workspace {
  private readonly held: number[] = [];

  constructor(
    private readonly backend: WasmBackend,
    memory: WebAssembly.Memory,
  ) {
    super(memory);
  }

  scratch(count: number): number {
    const bytes = 4 * count + CACHE_LINE;
    const address = bytes <= MAX_BYTES ? this.backend.wasm._malloc(bytes) >>> 0 : 0;
    this.held.push(address || outOfMemory(count));
    return toCacheLine(address);
  }

  release(): void {
    for (const address of this.held.splice(0)) this.backend.wasm._free(address);
  }

  protected locate(tensor: tf.Tensor): number {
    return this.backend.dataIdMap.get(tensor.dataId).memoryOffset;
  }

  produce(shapes: number[][], fill: (addresses: number[]) => void): tf.Tensor[] {
    const tensors: tf.Tensor[] = [];
    try {
      for (const shape of shapes) {
        const size = tf.util.sizeFromShape(shape);
        if (4 * size > MAX_BYTES) outOfMemory(size);
        const dataId = this.backend.write(null!, shape, 'float32');
        tensors.push(tf.engine().makeTensorFromTensorInfo({dataId, shape, dtype: 'float32'}));
      }
      fill(tensors.map((tensor) => this.locate(tensor) || outOfMemory(tensor.size)));
      return tensors;
    } catch (error) {
      tf.dispose(tensors);
      throw error;
    }
  }
}

/** Copies values in and out of a memory of its own. */
export class CopyingWorkspace extends Workspace {
  /** Address 0 means "none". */
  private top = CACHE_LINE;

  constructor() {
    super(new WebAssembly.Memory({initial: 1}));
  }

  scratch(count: number): number {
    const address = this.top;
    this.top += toCacheLine(4 * count);
    const lacking = this.top - this.memory.buffer.byteLength;
    if (this.top >= 2 ** 32) outOfMemory(count);
    if (lacking > 0) this.memory.grow(Math.ceil(lacking / PAGE));
    return address;
  }

  release(): void {
    this.top = CACHE_LINE;
  }

  protected locate(tensor: tf.Tensor): number {
    return this.read(tf.engine().readSync(tensor.dataId) as Float32Array);
  }

  produce(shapes: number[][], fill: (addresses: number[]) => void): tf.Tensor[] {
    const sizes = shapes.map(tf.util.sizeFromShape);
    const addresses = sizes.map((size) => this.scratch(size));
    fill(addresses);
    return shapes.map((shape, i) =>
      tf.engine().makeTensor(this.floats(addresses[i], sizes[i]).slice(), shape, 'float32'),
    );
  }
}
