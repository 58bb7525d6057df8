import type * as tf from '@tensorflow/tfjs-core';
import {runOp} from '../op';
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

export function normalKl(mean: tf.Tensor, std: tf.Tensor, priorMean: number, priorStd: number) {
  const {shape, size} = mean;
  return runOp({mean, std}, () => ({
    value: compute<tf.Scalar>([], (w, to) => {
      const kl = w.simd.normalKl(w.read(mean), w.read(std), size, priorMean, priorStd);
      w.floats(to, 1)[0] = kl;
    }),
    save: [mean, std],
    gradients: (dy, [mean, std]) => {
      const [scale] = dy.dataSync();
      const [dMean, dStd] = computeAll([shape, shape], (w, dMean, dStd) =>
        w.simd.normalKlGradient(
          w.read(mean),
          w.read(std),
          dMean,
          dStd,
          size,
          priorMean,
          priorStd,
          scale,
        ),
      );
      return {mean: () => dMean, std: () => dStd};
    },
  }));
}
