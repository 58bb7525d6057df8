import * as tf from '@tensorflow/tfjs-core';

type Gradients = Parameters<tf.Optimizer['applyGradients']>[0];

function clipByGlobalNorm(gradients: Gradients, maxNorm: number): Gradients {
  const named = Array.isArray(gradients)
    ? gradients
    : Object.entries(gradients).map(([name, tensor]) => ({name, tensor}));
  // A variable that the loss does not reach has no gradient, but keeps its place in the list.
  const squares = named.flatMap(({tensor}) => (tensor ? [tf.sum(tf.square(tensor))] : []));
  const factor = tf.div(maxNorm, tf.maximum(tf.sqrt(tf.addN(squares)), maxNorm));
  return named.map(({name, tensor}) => ({name, tensor: tensor && tf.mul(tensor, factor)}));
}

/** Scales gradients down to a joint norm of at most `maxNorm`, until the result is called. */
export function clipGradients(optimizer: tf.Optimizer, maxNorm: number): () => void {
  const stock = optimizer.applyGradients;
  optimizer.applyGradients = (gradients) =>
    tf.tidy(() => stock.call(optimizer, clipByGlobalNorm(gradients, maxNorm)));
  return () => Reflect.deleteProperty(optimizer, 'applyGradients');
}
