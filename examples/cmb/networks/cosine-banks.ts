import * as tf from '@tensorflow/tfjs';
import {LogPower} from './log-power';
import type {ConvShape, LinearMaps} from './methods';

/**
 * A bank of filters along each axis in turn, and the log power in each of their products. Together they
 * act as square filters, at a small part of the cost.
 */
export function cosineBanks(
  conv: LinearMaps['conv'],
  size: number,
  {taps, padding}: {taps: number; padding: ConvShape['padding']},
): tf.layers.Layer[] {
  const [filters, stride] = [taps / 2, taps / 4];
  const positions = Math.floor((size - (padding === 'same' ? 1 : taps)) / stride) + 1;
  const bank = {filters, padding, useBias: false};
  return [
    ...conv({...bank, kernelSize: [1, taps], strides: [1, stride]}),
    tf.layers.reshape({targetShape: [size, positions * filters, 1]}),
    ...conv({...bank, kernelSize: [taps, 1], strides: [stride, 1]}),
    tf.layers.reshape({targetShape: [positions, positions, filters ** 2]}),
    new LogPower(),
  ];
}

/**
 * Sets both banks to windowed cosines, those of the modified discrete cosine transform. Each has unit
 * norm, and together they tile all frequencies.
 */
export function startAsCosines({layers}: tf.LayersModel): void {
  for (const [kernel] of layers.map(({weights}) => weights)) {
    if (kernel?.shape.length !== 4) continue;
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
}
