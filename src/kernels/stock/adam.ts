import type {AdamRoute} from '../../tfjs/optimizer/adam';
import {computeAll, simdTakes} from '../simd/compute';

/** One pass over each variable, where tf.js takes fourteen ops. */
export const adam: AdamRoute = {
  takes: (state) => simdTakes(1, ...Object.values(state)),
  run({weights, first, second, gradient}, {beta1, beta2, rate, correction, epsilon}) {
    const {shape, size} = gradient;
    return computeAll([shape, shape, shape], (w, nextWeights, nextFirst, nextSecond) =>
      // prettier-ignore
      w.simd.adam(
        w.read(weights), w.read(first), w.read(second), w.read(gradient),
        nextWeights, nextFirst, nextSecond, size,
        1 - beta1, 1 - beta2, rate, correction, epsilon,
      ),
    );
  },
};
