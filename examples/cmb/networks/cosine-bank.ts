import * as tf from '@tensorflow/tfjs';

/**
 * Starts a one-dimensional convolution as a bank of windowed cosines, those of the modified discrete
 * cosine transform. Each has unit norm, and together they tile all frequencies.
 */
export function startAsCosines(layer: tf.layers.Layer): void {
  const [kernel] = layer.weights;
  const shape = kernel.shape as number[];
  const [taps, filters] = [shape[0] * shape[1], shape[3]];
  const cosine = (tap: number, filter: number) =>
    Math.sqrt(Math.sin((Math.PI * (tap + 0.5)) / taps)) *
    Math.cos((Math.PI / filters) * (tap + 0.5 + filters / 2) * (filter + 0.5));
  const values = Array.from({length: taps * filters}, (_, i) =>
    cosine(Math.floor(i / filters), i % filters),
  );
  tf.tidy(() => {
    const bank = tf.tensor(values, shape);
    kernel.write(tf.div(bank, tf.sqrt(tf.sum(tf.square(bank), [0, 1], true))));
  });
}
