import * as tf from '@tensorflow/tfjs-core';
import type {Step} from '../tfjs/model/graph';
import type {LinearLayer} from '../layers/linear/linear';
import type {Layer} from '../tfjs/layer-parts';
import type {Fusion} from './fusion';
import type {ModelDraw, Operation} from './operation';

/** A normalization layer in inference, as y = scale·x + shift for each channel. */
async function affineOf(norm: Layer) {
  const read = (name: string) =>
    norm.weights
      .find((weight) => weight.originalName.endsWith(name))
      ?.read()
      .data<'float32'>();
  const names = ['gamma', 'beta', 'moving_mean', 'moving_variance'];
  const [gamma, beta, mean, variance] = await Promise.all(names.map(read));
  const epsilon = norm.getConfig().epsilon as number;
  const scale = Array.from(variance ?? [], (v, k) => (gamma?.[k] ?? 1) / Math.sqrt(v + epsilon));
  return {scale, shift: scale.map((value, k) => (beta?.[k] ?? 0) - value * (mean?.[k] ?? 0))};
}

/** The layer's weights on the host, with `norm` folded into them. */
async function foldedWeights(layer: LinearLayer, norm?: Layer) {
  const law = tf.tidy(() => {
    const {center, spread} = layer.kernelLaw();
    return [center ?? tf.zerosLike(spread), spread, layer.kernelMean.read()].map(tf.clone);
  });
  const kernels = await Promise.all(law.map((x) => x.data<'float32'>())).finally(() =>
    tf.dispose(law),
  );
  const bias = await layer.bias?.read().data<'float32'>();
  if (!norm) return {kernels, bias};
  const {scale, shift} = await affineOf(norm);
  return {
    kernels: kernels.map((kernel) => kernel.map((value, i) => value * scale[i % scale.length])),
    bias: Float32Array.from(shift, (value, k) => value + scale[k] * (bias?.[k] ?? 0)),
  };
}

/** Samples each draw's kernel once, and applies it with all that was fused to it in one pass. */
export async function linearOperation(
  step: Step,
  index: number,
  fusion: Fusion,
): Promise<Operation> {
  const layer = step.layer as LinearLayer;
  const {kernels, bias} = await foldedWeights(layer, fusion.norm);
  const [center, spread, mean] = kernels;
  const size = mean.length;

  const sample = (draws: ModelDraw[]): Float32Array => {
    const values = new Float32Array(draws.length * size);
    draws.forEach((drawOf, t) => {
      const draw = drawOf(layer, index);
      if (draw === 'mean') return values.set(mean, t * size);
      const noise = layer.kernelNoise(size, draw.weights());
      for (let i = 0, at = t * size; i < size; i++) values[at++] = center[i] + spread[i] * noise[i];
    });
    return values;
  };

  return {
    inputs: step.inputs,
    outputs: (fusion.absorbed.at(-1) ?? step).outputs,
    random: true,
    weights: size,
    bind(draws) {
      const drawn = tf.tensor(sample(draws), [
        draws.length,
        ...(layer.kernelMean.shape as number[]),
      ]);
      const epilogue = {
        bias: bias && tf.tensor1d(bias),
        slope: fusion.slope ?? 1,
        pool: fusion.pool,
      };
      return ([x]) => {
        const y = layer.map.block(
          x.dtype === 'float32' ? x : tf.cast(x, 'float32'),
          drawn,
          epilogue,
        );
        return [fusion.slope === undefined ? layer.activation.apply(y) : y];
      };
    },
  };
}
