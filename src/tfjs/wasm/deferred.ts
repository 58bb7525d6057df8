// Layers run one op at a time, so an op cannot know what follows it. To fuse it with what does, it
// returns a deferred tensor, whose values are computed only when something reads them. A kernel
// that is called on such a tensor may be absorbed instead: it then gives a new deferred tensor, which
// goes on the gradient tape as one op of the original inputs. The one that it replaces stays valid,
// and costs nothing unless it too is read.
import * as tf from '@tensorflow/tfjs-core';
import {alias} from './heap';

type Inputs = Record<string, tf.Tensor | undefined>;
type Gradients = Record<string, () => tf.Tensor>;

export interface DeferredOp {
  shape: number[];
  /** What the gradients are taken for. They may be disposed before the functions below run. */
  inputs: Inputs;
  /** The tensors that those functions read. They get them as `saved`. */
  save: (tf.Tensor | undefined)[];
  /** Runs no tf.js op. It may hand one more tensor on to `gradients`. */
  compute(saved: tf.Tensor[]): {value: tf.Tensor; forGradients?: tf.Tensor};
  gradients(dy: tf.Tensor, saved: tf.Tensor[], forGradients: tf.Tensor): Gradients;
  /** This op followed by the kernel `name`, if the two can be one. */
  absorb(name: string, attrs: object, saved: tf.Tensor[]): tf.Tensor | undefined;
}

interface KernelCall {
  kernelName?: string;
  inputs: Inputs;
  attrs?: object;
}

/** The private parts of tf.js's engine that are used here. */
interface PrivateEngine {
  state: {activeTape: object[] | null; gradientDepth: number};
  isTapeOn(): boolean;
  nextTensorId(): number;
  track(tensor: tf.Tensor): void;
  runKernelFunc(call: KernelCall): unknown;
  addTapeNode(
    name: string,
    inputs: Inputs,
    outputs: tf.Tensor[],
    gradients: (dy: tf.Tensor) => Gradients,
    saved: {dispose(): void}[],
  ): void;
}

interface Pending {
  compute(): void;
  absorb(name: string, attrs: object): tf.Tensor | undefined;
}

const pending = new WeakMap<tf.Tensor, Pending>();
let intercepting = false;

/** A deferred `x` followed by the op `name`, if the two can be one. */
export const absorb = (x: tf.Tensor, name: string, attrs: object): tf.Tensor | undefined =>
  pending.get(x)?.absorb(name, attrs);

/** Has every kernel call either absorb its deferred input, or compute it first. */
function interceptKernels(engine: PrivateEngine): void {
  intercepting = true;
  const runKernelFunc = engine.runKernelFunc.bind(engine);
  engine.runKernelFunc = (call) => {
    const {kernelName, inputs, attrs = {}} = call;
    const absorbed = kernelName && absorb(inputs.x!, kernelName, attrs);
    if (absorbed) return absorbed;
    // Computing may grow the heap, which must not happen while a kernel holds a view of it.
    for (const name in inputs) computeNow(inputs[name]!);
    return runKernelFunc(call);
  };
}

/** Computes a deferred tensor, and says whether that remained to be done. */
export function computeNow(tensor: tf.Tensor): boolean {
  const entry = pending.get(tensor);
  entry?.compute();
  return entry !== undefined;
}

const hold = (tensor?: tf.Tensor) => (tensor && tf.keep(alias(tensor)))!;

/** Runs `op` on the wasm backend: at once, or when its result is read if a gradient is being taken. */
export function defer<T extends tf.Tensor>(op: DeferredOp): T {
  const engine = tf.engine() as unknown as PrivateEngine;
  if (!engine.isTapeOn()) return tf.tidy(() => op.compute(op.save as tf.Tensor[]).value as T);
  if (!intercepting) interceptKernels(engine);

  const tensor = new tf.Tensor(op.shape, 'float32', {}, engine.nextTensorId());
  const saved = op.save.map(hold);
  const {activeTape, gradientDepth} = engine.state;
  let forGradients: tf.Tensor;
  const settle = (dataId: object) => {
    pending.delete(tensor);
    Object.defineProperty(tensor, 'dataId', {value: dataId, writable: true});
  };
  const compute = () =>
    tf.tidy(() => {
      const result = op.compute(saved);
      forGradients = hold(result.forGradients);
      // The deferred tensor takes this one's place in tf.js's accounts.
      settle(tf.keep(result.value).dataId);
    });
  // An inner tape may take its gradient for this very tensor, so it must not be bypassed there.
  const onSameTape = () =>
    engine.isTapeOn() &&
    engine.state.activeTape === activeTape &&
    engine.state.gradientDepth === gradientDepth;
  pending.set(tensor, {
    compute,
    absorb: (name, attrs) => (onSameTape() ? op.absorb(name, attrs, saved) : undefined),
  });
  Object.defineProperty(tensor, 'dataId', {get: () => (compute(), tensor.dataId)});
  tensor.dispose = () => {
    if (pending.has(tensor)) settle({});
    tf.Tensor.prototype.dispose.call(tensor);
  };
  engine.track(tensor);

  const inputs: Inputs = {};
  for (const name in op.inputs) if (op.inputs[name]) inputs[name] = op.inputs[name];
  const gradients = (dy: tf.Tensor) => (computeNow(tensor), op.gradients(dy, saved, forGradients));
  // The tape disposes this when it ends. A tensor that outlives the tape needs its values by then.
  const dispose = () => {
    computeNow(tensor);
    tf.dispose([...saved, forGradients]);
  };
  engine.addTapeNode('Deferred', inputs, [tensor], gradients, [{dispose}]);
  return tensor as T;
}
