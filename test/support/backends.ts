import * as tf from '@tensorflow/tfjs';
import {useBackend} from 'tfjs-bayes/node';

/** `TEST_BACKENDS=cpu,wasm,tensorflow npm test` adds tfjs-node. */
export const backends = (process.env.TEST_BACKENDS ?? 'cpu,wasm').split(',');

// Or the cpu backend advertises tfjs-node in every suite.
tf.findBackend('cpu').firstUse = false;

/** Runs a suite once on each backend. */
export function onEachBackend(suite) {
  describe.each(backends)('on %s', (backend) => {
    beforeAll(() => useBackend(backend));
    suite(backend);
  });
}

/** For suites whose result does not depend on the backend. */
export function onWasm() {
  beforeAll(() => useBackend('wasm'));
}

/** How many more tensors are alive after `action` than before it. */
export async function leakedBy(action) {
  const before = tf.memory().numTensors;
  await action();
  return tf.memory().numTensors - before;
}
