import * as tf from '@tensorflow/tfjs-core';
import {defer} from '../../tfjs/wasm/deferred';
import type {Route} from '../operation';
import type * as ops from '../ops';
import {momentsOf} from './conv';
import {halved} from './convolve';
import {extend, type Fusion} from './fusion';
import {takes} from './launch';
import {Factors, gradientSums, normalize, normalizeGradient} from './normalize';

/** One channel's output is (x − mean)·scale + shift, where scale = γ·r / std and shift = γ·d + β. */
interface Channel {
  mean: number;
  variance: number;
  std: number;
  r: number;
  d: number;
  scale: number;
  shift: number;
}

const clip = (value: number, low: number, high: number) => Math.min(Math.max(value, low), high);

function measure(x: tf.Tensor, state: ops.RenormState, {rMax, dMax}: ops.RenormLimits): Channel[] {
  const moments = momentsOf(x);
  const [gamma, beta] = [state.gamma.dataSync(), state.beta.dataSync()];
  const [movingMean, movingVariance] = [
    state.movingMean.dataSync(),
    state.movingVariance.dataSync(),
  ];
  const channels: Channel[] = [];
  for (let c = 0; c < gamma.length; c++) {
    const [mean, variance] = [moments[c], Math.max(moments[gamma.length + c], 0)];
    const std = Math.sqrt(variance + state.epsilon);
    const movingStd = Math.sqrt(movingVariance[c] + state.epsilon);
    const r = clip(std / movingStd, 1 / rMax, rMax);
    const d = clip((mean - movingMean[c]) / movingStd, -dMax, dMax);
    channels.push({
      mean,
      variance,
      std,
      r,
      d,
      scale: (gamma[c] * r) / std,
      shift: gamma[c] * d + beta[c],
    });
  }
  return channels;
}

/** The kernels subtract the mean as a float. What that misses counts when the spread is small. */
const roundingOf = (mean: number) => mean - Math.fround(mean);

function factorsOf(channels: Channel[]): Factors {
  const factors = new Factors(channels.length);
  channels.forEach(({mean, scale, shift}, c) =>
    factors.set(c, mean, scale, shift - roundingOf(mean) * scale),
  );
  return factors;
}

function gradients(x: tf.Tensor, dy: tf.Tensor, channels: Channel[], fusion: Fusion) {
  const [factors, count] = [factorsOf(channels), channels.length];
  const sums = gradientSums(x, dy, factors, fusion);
  const rows = x.size / count;
  const dGamma = new Float32Array(count);
  channels.forEach(({mean, std, r, d, scale}, c) => {
    // Σg·(x − mean) / std.
    const normalized = (sums[count + c] - roundingOf(mean) * sums[c]) / std;
    const slope = (-scale * normalized) / (rows * std);
    factors.setGradient(c, slope, (-scale * sums[c]) / rows - roundingOf(mean) * slope);
    dGamma[c] = r * normalized + d * sums[c];
  });
  return {
    x: () => normalizeGradient(x, dy, factors, fusion),
    gamma: () => tf.tensor1d(dGamma),
    beta: () => tf.tensor1d(new Float32Array(sums.subarray(0, count))),
  };
}

/** An activation and a pool that follow in training join the same passes, forwards and backwards. */
function deferRenorm(
  inputs: Record<string, tf.Tensor>,
  x: tf.Tensor,
  channels: Channel[],
  fusion: Fusion,
): tf.Tensor {
  const shape = fusion.poolStride ? halved(x.shape) : x.shape;
  return defer({
    shape,
    inputs,
    save: [x],
    compute: ([x]) => ({value: normalize(x, factorsOf(channels), fusion)}),
    gradients: (dy, [x]) => gradients(x, dy, channels, fusion),
    absorb(name, attrs, [x]) {
      const longer = extend(fusion, shape, name, attrs);
      // Every pixel has a gradient through the statistics, so the pool's windows must cover them all.
      const covers = longer?.poolStride === 2 && x.shape[1]! % 2 === 0 && x.shape[2]! % 2 === 0;
      return longer && (covers || !longer.poolStride)
        ? deferRenorm(inputs, x, channels, longer)
        : undefined;
    },
  });
}

export const renormalize: Route<typeof ops.renormalize> = {
  takes(x, {gamma, beta, movingMean, movingVariance}) {
    const fits = (t: tf.Tensor) => t.rank === 1 && t.size === x.shape[x.rank - 1];
    return [gamma, beta, movingMean, movingVariance].every(fits) && takes(x);
  },
  run(x, state, limits) {
    const channels = measure(x, state, limits);
    const statistic = (name: keyof Channel) =>
      tf.tensor1d(new Float32Array(channels.map((c) => c[name])));
    return {
      output: deferRenorm({x, gamma: state.gamma, beta: state.beta}, x, channels, {slope: 1}),
      mean: statistic('mean'),
      variance: statistic('variance'),
    };
  },
};
