// Runs in Node and in a page. It switches tf.js's registries back and forth, so that both versions
// of an op are timed moments apart in one process.
import * as tf from '@tensorflow/tfjs';
import {accelerate} from 'tfjs-bayes';
import {CASES, type Case} from './cases';

export interface Timing {
  kernel: string;
  sizes: string;
  /** Microseconds a call, without and with `accelerate()`. */
  before: number;
  after: number;
}

const ROUNDS = 7;
const ROUND_MS = 4;

/** Returns a function that puts the registries back as they are now. */
function snapshot(): () => void {
  const kernels = tf.getKernelsForBackend('wasm');
  const gradients = [tf.Relu, tf.LeakyRelu].map((name) => tf.getGradient(name));
  const {applyGradients} = tf.AdamOptimizer.prototype;
  return () => {
    for (const kernel of kernels) {
      tf.unregisterKernel(kernel.kernelName, 'wasm');
      tf.registerKernel(kernel);
    }
    gradients.forEach(tf.registerGradient);
    Object.assign(tf.AdamOptimizer.prototype, {applyGradients});
  };
}

function time(call: () => unknown): number {
  const start = performance.now();
  let calls = 0;
  do {
    tf.tidy(() => void call());
    calls++;
  } while (performance.now() - start < ROUND_MS);
  return (1000 * (performance.now() - start)) / calls;
}

/** Each version's best round, which is the one that other work disturbed least. */
function compare({kernel, sizes, prepare}: Case, versions: (() => void)[]): Timing {
  const best = [Infinity, Infinity];
  tf.tidy(() => {
    const call = prepare();
    for (let round = 0; round < ROUNDS; round++) {
      versions.forEach((restore, i) => {
        restore();
        best[i] = Math.min(best[i], time(call));
      });
    }
  });
  return {kernel, sizes, before: best[0], after: best[1]};
}

/** Times the cases whose kernel matches `only`. `speedUp` must be the first call of `accelerate`. */
export async function measure(
  only: string,
  speedUp: () => unknown = accelerate,
): Promise<Timing[]> {
  await tf.setBackend('wasm');
  const before = snapshot();
  await speedUp();
  const versions = [before, snapshot()];
  return CASES.filter(({kernel}) => new RegExp(only).test(kernel)).map((each) =>
    compare(each, versions),
  );
}
