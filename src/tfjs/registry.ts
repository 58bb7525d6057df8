import * as tf from '@tensorflow/tfjs-core';

/** A kernel that returns undefined for the cases that it leaves to the stock one. */
type Kernel<A> = (inputs: Record<string, tf.Tensor>, attrs: A) => tf.Tensor | undefined;
type Gradient<A> = (
  dy: tf.Tensor,
  saved: tf.Tensor[],
  attrs: A,
) => Record<string, () => tf.Tensor> | undefined;

// The registries are global, and one process may hold both our ESM and our CJS build.
const OURS = Symbol.for('tfjs-bayes.replacement');
export const isOurs = (entry?: object): boolean => entry !== undefined && OURS in entry;
export const markOurs = <T extends object>(entry: T): T => Object.assign(entry, {[OURS]: true});

export const isKernelReplaced = (name: string, backend: string): boolean =>
  isOurs(tf.getKernel(name, backend));

/** Registers a kernel unless the backend has one. The backend may be imported later. */
export function addKernel<A>(
  kernelName: string,
  backendName: string,
  kernel: (inputs: Record<string, tf.Tensor>, attrs: A) => tf.Tensor,
): void {
  if (tf.getKernel(kernelName, backendName)) return;
  const kernelFunc: tf.KernelFunc = ({inputs, attrs}) =>
    tf.tidy(() => kernel(inputs as Record<string, tf.Tensor>, attrs as A));
  tf.registerKernel({kernelName, backendName, kernelFunc});
}

/** Puts `kernel` in front of a stock one, once. Does nothing until the backend is imported. */
export function replaceKernel<A>(name: string, backend: string, kernel: Kernel<A>): void {
  const stock = tf.getKernel(name, backend);
  if (!stock || isOurs(stock)) return;
  const kernelFunc: tf.KernelFunc = (call) =>
    kernel(call.inputs as Record<string, tf.Tensor>, call.attrs as A) ?? stock.kernelFunc(call);
  tf.unregisterKernel(name, backend);
  tf.registerKernel(markOurs({...stock, kernelFunc}));
}

/** Puts `gradient` in front of a stock one, once. It receives what the stock one saves. */
export function replaceGradient<A>(name: string, gradient: Gradient<A>): void {
  const stock = tf.getGradient(name);
  if (!stock || isOurs(stock)) return;
  const gradFunc: tf.GradConfig['gradFunc'] = (dy, saved, attrs) =>
    gradient(dy as tf.Tensor, saved, attrs as A) ?? stock.gradFunc(dy, saved, attrs);
  tf.unregisterGradient(name);
  tf.registerGradient(markOurs({...stock, gradFunc}));
}
