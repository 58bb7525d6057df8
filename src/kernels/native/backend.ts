import * as tf from '@tensorflow/tfjs-core';

/** The parts of tfjs-node's backend that are used here. */
interface NativeBackend extends tf.KernelBackend {
  isUsingGpuDevice: boolean;
  tensorMap: tf.DataStorage<{values: Float32Array | null}>;
  binding: Record<string, number>;
  executeMultipleOutputs(
    op: string,
    attrs: object[],
    inputs: tf.Tensor[],
    count: number,
  ): tf.Tensor[];
}

/** A number is a float, and an array holds integers. */
export type Attributes = Record<string, string | boolean | number | number[]>;

const ATTRIBUTE_TYPES: Record<string, string> = {
  string: 'TF_ATTR_STRING',
  boolean: 'TF_ATTR_BOOL',
  number: 'TF_ATTR_FLOAT',
  object: 'TF_ATTR_INT',
};

/** Whether tfjs-node is active, with its tensors in host memory. */
export const nativeCpu = (): boolean =>
  tf.getBackend() === 'tensorflow' && !(tf.backend() as NativeBackend).isUsingGpuDevice;

/** Whether the native route should take these tensors. */
export const nativeTakes = (...tensors: (tf.Tensor | undefined)[]): boolean =>
  nativeCpu() && tensors.every((t) => !t || (t.dtype === 'float32' && t.size > 0));

/** The values of a float tensor that tfjs-node still holds in JavaScript. */
export const hostValues = (x: tf.Tensor): Float32Array | null =>
  nativeTakes(x) ? (tf.backend() as NativeBackend).tensorMap.get(x.dataId).values : null;

/** Runs one of TensorFlow's own ops on floats, off the tape, and returns all `count` outputs. */
export function execute(op: string, attributes: Attributes, inputs: tf.Tensor[], count = 1) {
  const backend = tf.backend() as NativeBackend;
  const {binding} = backend;
  const attrs = Object.entries({T: 'float', ...attributes}).map(([name, value]) =>
    value === 'float'
      ? {name, type: binding.TF_ATTR_TYPE, value: binding.TF_FLOAT}
      : {name, type: binding[ATTRIBUTE_TYPES[typeof value]], value},
  );
  return backend.executeMultipleOutputs(op, attrs, inputs, count);
}

/** Selects the oneDNN kernel of an op, as TensorFlow's graph rewriter does. */
export const ONEDNN = {_kernel: 'MklNameChangeOp'};

/**
 * Remembers whether `trial` runs and is right. The oneDNN ops are private to TensorFlow, and builds
 * for other versions and processors may lack them.
 */
export function onceTried(trial: () => boolean): () => boolean {
  let works: boolean | undefined;
  return () => {
    try {
      return (works ??= process.env.TF_ENABLE_ONEDNN_OPTS !== '0' && tf.tidy(trial));
    } catch {
      return (works = false);
    }
  };
}
