import * as tf from '@tensorflow/tfjs-core';
import {defer} from '../../tfjs/wasm/deferred';
import {viewsOf} from '../../tfjs/wasm/heap';
import type {Route} from '../operation';
import type * as ops from '../ops';
import {momentsOf} from './conv';
import {halved} from './convolve';
import {extend, type Fusion} from './fusion';
import {compute, takes} from './launch';
import {Factors, gradientSums, normalize as applyFactors, normalizeGradient} from './normalize';

/** One channel's output is (x − mean)·scale + shift, where scale = γ·r / std and shift = γ·d + β. */
interface Channel {
  mean: number;
  variance: number;
  std: number;
  r: number;
  d: number;
  scale: number;
  shift: number;
  /** Whether the mean and std are constants, and not the batch's own. */
  isFixed?: boolean;
}

const vectorOf = (values: ArrayLike<number>) =>
  compute([values.length], (vector) => viewsOf([vector])[0].set(values));

const clip = (value: number, low: number, high: number) => Math.min(Math.max(value, low), high);

const perChannel = ({gamma, beta, movingMean, movingVariance}: ops.RenormState) => [
  gamma,
  beta,
  movingMean,
  movingVariance,
];

function measure(x: tf.Tensor, state: ops.RenormState, {rMax, dMax}: ops.RenormLimits): Channel[] {
  const moments = momentsOf(x);
  const [gamma, beta, movingMean, movingVariance] = viewsOf(perChannel(state));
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

function movingChannels(state: ops.RenormState): Channel[] {
  const [gamma, beta, movingMean, movingVariance] = viewsOf(perChannel(state));
  return Array.from(movingVariance, (variance, c) => {
    const std = Math.sqrt(variance + state.epsilon);
    const [mean, scale, shift] = [movingMean[c], gamma[c] / std, beta[c]];
    return {mean, variance, std, r: 1, d: 0, scale, shift, isFixed: true};
  });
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
  const dGamma: number[] = [];
  channels.forEach(({mean, std, r, d, scale, isFixed}, c) => {
    // Σg·(x − mean) / std.
    const normalized = (sums[count + c] - roundingOf(mean) * sums[c]) / std;
    const slope = (-scale * normalized) / (rows * std);
    if (!isFixed)
      factors.setGradient(c, slope, (-scale * sums[c]) / rows - roundingOf(mean) * slope);
    dGamma[c] = r * normalized + d * sums[c];
  });
  return {
    x: () => normalizeGradient(x, dy, factors, fusion),
    gamma: () => vectorOf(dGamma),
    beta: () => vectorOf(sums.subarray(0, count)),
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
    compute: ([x]) => ({value: applyFactors(x, factorsOf(channels), fusion)}),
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

const takesChannels = (x: tf.Tensor, state: ops.RenormState) =>
  perChannel(state).every((t) => t.rank === 1 && t.size === x.shape[x.rank - 1]) &&
  takes(x, ...perChannel(state));

export const normalize: Route<typeof ops.normalize> = {
  takes: takesChannels,
  run: (x, state) =>
    deferRenorm({x, gamma: state.gamma, beta: state.beta}, x, movingChannels(state), {slope: 1}),
};

export const renormalize: Route<typeof ops.renormalize> = {
  takes: takesChannels,
  run(x, state, limits) {
    const channels = measure(x, state, limits);
    const statistic = (name: 'mean' | 'variance') =>
      vectorOf(channels.map((channel) => channel[name]));
    return {
      output: deferRenorm({x, gamma: state.gamma, beta: state.beta}, x, channels, {slope: 1}),
      mean: statistic('mean'),
      variance: statistic('variance'),
    };
  },
};

/** For a few values, a loop here costs less than three ops do. */
export const movingAverage: Route<typeof ops.movingAverage> = {
  takes: (average, value) =>
    tf.util.arraysEqual(average.shape, value.shape) && takes(average, value),
  run: (average, value, rate) =>
    compute(average.shape, (next) => {
      const [old, batch, result] = viewsOf([average, value, next]);
      for (let i = 0; i < old.length; i++) result[i] = old[i] + (batch[i] - old[i]) * rate;
    }),
};
