import * as tf from '@tensorflow/tfjs-core';

type Inputs = Record<string, tf.Tensor | undefined>;

interface Definition<I extends Inputs, T> {
  value: T;
  /** What `gradients` needs. Other tensors are gone by the time it runs. */
  save: tf.Tensor[];
  /** One function for each input. `dy` is an array where `value` is. */
  gradients(dy: T, saved: tf.Tensor[]): {[name in keyof I]: () => tf.Tensor};
}

interface Engine {
  runKernelFunc<T>(call: {
    inputs: Inputs;
    forwardFunc(backend: unknown, save: tf.GradSaveFunc): T;
    backwardsFunc(dy: T, saved: tf.Tensor[]): object;
  }): T;
}

/**
 * Runs an op that has a gradient of its own. Unlike `tf.customGrad`, it computes only the gradients
 * that are asked for, so that a first layer skips its input's. Inputs may be undefined.
 */
export function runOp<I extends Inputs, T extends tf.Tensor | tf.Tensor[]>(
  inputs: I,
  forward: () => Definition<I, T>,
): T {
  let gradients: Definition<I, T>['gradients'];
  const given: Inputs = {};
  for (const name in inputs) if (inputs[name]) given[name] = inputs[name];
  return (tf.engine() as unknown as Engine).runKernelFunc<T>({
    inputs: given,
    forwardFunc: (_, save) => {
      const definition = forward();
      gradients = definition.gradients;
      save(definition.save);
      return definition.value;
    },
    backwardsFunc: (dy, saved) => gradients(dy, saved),
  });
}

/** Runs a backend's kernel by name. */
export function runKernel<T extends tf.Tensor>(
  name: string,
  inputs: Record<string, tf.Tensor>,
  attrs: object,
): T {
  return tf.engine().runKernel<T>(name, inputs, attrs as tf.NamedAttrMap);
}

/** The result of `compute`, as a constant to any gradient. */
export const asConstant = <T extends tf.Tensor | tf.Tensor[]>(compute: () => T): T =>
  runOp({}, () => ({value: compute(), save: [], gradients: () => ({})}));
