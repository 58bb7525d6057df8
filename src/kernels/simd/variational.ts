import type * as tf from '@tensorflow/tfjs-core';
import {runOp} from '../../tfjs/op';
import {compute, computeAll} from './compute';

/** log(1 + eˣ) + floor. */
export function softplus<T extends tf.Tensor>(x: T, floor: number): T {
  return runOp({x}, () => ({
    value: compute<T>(x.shape, (w, y) => w.simd.softplus(w.read(x), y, x.size, floor)),
    save: [x],
    gradients: (dy, [x]) => ({
      x: () =>
        compute(x.shape, (w, dx) => w.simd.softplusGradient(w.read(x), w.read(dy), dx, x.size)),
    }),
  }));
}

type Single = tf.Tensor | number;

const tensorOf = (value: Single) => (typeof value === 'number' ? undefined : value);
const numberOf = (value: Single) => (typeof value === 'number' ? value : value.dataSync()[0]);

export function normalKl(mean: tf.Tensor, std: tf.Tensor, priorMean: Single, priorStd: Single) {
  const {shape, size} = mean;
  const prior = [numberOf(priorMean), numberOf(priorStd)] as const;
  const inputs = {mean, std, priorMean: tensorOf(priorMean), priorStd: tensorOf(priorStd)};
  return runOp(inputs, () => ({
    value: compute<tf.Scalar>([], (w, to) => {
      const kl = w.simd.normalKl(w.read(mean), w.read(std), size, ...prior);
      w.floats(to, 1)[0] = kl;
    }),
    save: [mean, std],
    gradients: (dy, [mean, std]) => {
      const priorShapes = [inputs.priorMean?.shape ?? [], inputs.priorStd?.shape ?? []];
      const scale = numberOf(dy);
      const all = computeAll([shape, shape, ...priorShapes], (w, a, b, c, d) =>
        w.simd.normalKlGradient(w.read(mean), w.read(std), size, ...prior, scale, a, b, c, d),
      );
      return {
        mean: () => all[0],
        std: () => all[1],
        priorMean: () => all[2],
        priorStd: () => all[3],
      };
    },
  }));
}
