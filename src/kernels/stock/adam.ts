import * as tf from '@tensorflow/tfjs-core';
import {computeAll, simdTakes} from '../simd/compute';
import {isOurs, markOurs} from '../../tfjs/registry';

interface Moment {
  originalName: string;
  variable: tf.Variable;
}

/** The private state of tf.js's Adam. It keeps its layout, so saving and resuming work as before. */
interface Adam {
  learningRate: number;
  beta1: number;
  beta2: number;
  epsilon: number;
  /** β₁ᵗ and β₂ᵗ. */
  accBeta1: tf.Variable;
  accBeta2: tf.Variable;
  accumulatedFirstMoment: Moment[];
  accumulatedSecondMoment: Moment[];
  incrementIterations(): void;
}

type Gradients = Parameters<tf.AdamOptimizer['applyGradients']>[0];

/** [weights, first moment, second moment] and gradient of each variable that has a gradient. */
type Update = [tf.Variable[], tf.Tensor];

/** Undefined for a step that is left to tf.js, such as the first, which makes the moments. */
function listUpdates(adam: Adam, gradients: Gradients): Update[] | undefined {
  const named = Array.isArray(gradients)
    ? gradients
    : Object.entries(gradients).map(([name, tensor]) => ({name, tensor}));
  const updates: Update[] = [];
  for (const [i, {name, tensor}] of named.entries()) {
    const state = [
      tf.engine().registeredVariables[name],
      adam.accumulatedFirstMoment[i]?.variable,
      adam.accumulatedSecondMoment[i]?.variable,
    ];
    if (!state.every(Boolean)) return undefined;
    if (!tensor) continue;
    const alike = state.every((variable) => tf.util.arraysEqual(variable.shape, tensor.shape));
    // At any size, since it stands for fourteen ops.
    if (!alike || !simdTakes(1, tensor, ...state)) return undefined;
    updates.push([state, tensor]);
  }
  return updates.length > 0 ? updates : undefined;
}

function assign(variable: tf.Variable, value: tf.Tensor): void {
  variable.assign(value);
  value.dispose();
}

function step(adam: Adam, updates: Update[]): void {
  const {beta1, beta2, epsilon} = adam;
  const [[power1], [power2]] = [adam.accBeta1.dataSync(), adam.accBeta2.dataSync()];
  const [rate, correction] = [adam.learningRate / (1 - power1), 1 / (1 - power2)];
  for (const [state, gradient] of updates) {
    const {shape, size} = gradient;
    const next = computeAll([shape, shape, shape], (w, weights, first, second) =>
      // prettier-ignore
      w.simd.adam(
        w.read(state[0]), w.read(state[1]), w.read(state[2]), w.read(gradient),
        weights, first, second, size,
        1 - beta1, 1 - beta2, rate, correction, epsilon,
      ),
    );
    state.forEach((variable, i) => assign(variable, next[i]));
  }
  assign(adam.accBeta1, tf.scalar(power1 * Math.fround(beta1)));
  assign(adam.accBeta2, tf.scalar(power2 * Math.fround(beta2)));
  adam.incrementIterations();
}

/** Makes Adam update each variable in one pass, where the SIMD module can reach it. */
export function fuseAdam(): void {
  const stock = tf.AdamOptimizer.prototype.applyGradients;
  if (isOurs(stock)) return;
  tf.AdamOptimizer.prototype.applyGradients = markOurs(function (
    this: tf.AdamOptimizer,
    gradients: Gradients,
  ) {
    const adam = this as unknown as Adam;
    const updates = listUpdates(adam, gradients);
    if (updates) step(adam, updates);
    else stock.call(this, gradients);
  });
}
