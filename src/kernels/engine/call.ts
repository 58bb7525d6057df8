import type {Heap} from '../../tfjs/wasm/heap';

export type Values = Float32Array | Float64Array | Int32Array;

/** One call of a kernel, whose C source says what it takes. */
export interface Call {
  /** Its index in `KERNELS`. */
  kernel: number;
  numbers: number[];
  /** Inputs, then outputs. One that is optional may be undefined. */
  buffers: (Values | undefined)[];
  firstOutput: number;
  /** Where the buffers that are tensors lie. */
  heap?: Heap;
}

/** Runs a call in one build of the kernels, and returns the status that call.h defines. */
export type Runner = (call: Call) => number;

export const OUT_OF_MEMORY = 2;
