import * as tf from '@tensorflow/tfjs-core';
import {runOp} from '../../tfjs/op';
import type {Renormalized, RenormLimits, RenormState} from '../ops/renorm';
import {RenormFactors} from './renorm-factors';
import {planChannelSums} from './channels';
import {compute, inspect} from './compute';

/** Rows enough to place the mean roughly. Squares about that point do not cancel. */
const PILOT_ROWS = 1024;

function moments(x: tf.Tensor, rows: number, channels: number) {
  return inspect((w) => {
    const [input, pilot] = [w.read(x), Math.min(rows, PILOT_ROWS)];
    const first = planChannelSums(w, pilot, channels)([input, w.zeros(channels)]);
    const centre = Float32Array.from(first.sums, (sum) => sum / pilot);
    const {sums, dots} = planChannelSums(w, rows, channels)([input, w.read(centre)]);
    return {
      mean: centre.map((value, c) => value + sums[c] / rows),
      variance: centre.map((_, c) => Math.max(dots[c] / rows - (sums[c] / rows) ** 2, 0)),
    };
  });
}

export function renormalize(x: tf.Tensor, state: RenormState, limits: RenormLimits): Renormalized {
  const channels = x.shape[x.rank - 1];
  const rows = x.size / channels;
  const {mean, variance} = moments(x, rows, channels);
  const factors = new RenormFactors(mean, variance, state, limits);

  /** (x − mean)·scale + shift + dy·factors.scale. */
  const affine = (x: tf.Tensor, scale: Float32Array, shift: Float32Array, dy?: tf.Tensor) =>
    compute(x.shape, (w, to) => {
      const [input, centre, a, b, y, c] = [x, mean, scale, shift, dy, factors.scale].map((v) =>
        w.read(v),
      );
      w.simd.channelAffine(input, centre, a, b, y, c, to, rows, channels);
    });

  const output = runOp({x, gamma: state.gamma, beta: state.beta}, () => ({
    value: affine(x, factors.scale, factors.shift),
    save: [x],
    gradients: (dy, [x]) => {
      const {scale, std} = factors;
      const [dShift, dGain] = inspect((w) => {
        const sum = planChannelSums(w, rows, channels);
        const {sums, dots} = sum([w.read(dy), w.zeros(channels)], [w.read(x), w.read(mean)]);
        return [Float32Array.from(sums), std.map((value, c) => dots[c] / value)];
      });
      const slope = scale.map((value, c) => (-value * dGain[c]) / (rows * std[c]));
      const offset = scale.map((value, c) => (-value * dShift[c]) / rows);
      return {
        x: () => affine(x, slope, offset, dy),
        gamma: () => tf.tensor1d(factors.gammaGradient(dGain, dShift)),
        beta: () => tf.tensor1d(dShift),
      };
    },
  }));
  return {output, mean: tf.tensor1d(mean), variance: tf.tensor1d(variance)};
}
