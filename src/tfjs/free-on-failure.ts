import * as tf from '@tensorflow/tfjs-core';

/**
 * Runs `action`, and if it fails, disposes the tensors and variables that it made. tf.js frees none of
 * them when it cannot load a model. `action` must not wait for input or timers, or tensors that other
 * code made meanwhile would be disposed too.
 */
export async function freeOnFailure<T>(action: () => Promise<T>): Promise<T> {
  const engine = tf.engine();
  const earlier = new Set(Object.values(engine.registeredVariables));
  engine.startScope();
  const made = engine.state.activeScope.track;
  try {
    return await action();
  } catch (error) {
    const variables = Object.values(engine.registeredVariables).filter((v) => !earlier.has(v));
    tf.dispose([variables, made.filter((tensor) => !tensor.kept)]);
    throw error;
  } finally {
    engine.endScope(made);
  }
}
