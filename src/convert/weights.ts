import * as tf from '@tensorflow/tfjs-core';
import type * as tfl from '@tensorflow/tfjs-layers';
import {checkAllFinite, formatShape} from '../core/data';
import {rhoFromStd} from '../layers/weights/prior';
import {overwrite, type Layer} from '../tfjs/layer-parts';
import {VariationalLayer} from '../layers/linear/variational';
import {layersOf} from '../tfjs/model/walk';
import {isLinear} from './structure';

/** A weight counts as at least this share of its kernel's root mean square, so that σ > 0. */
const LEAST_SHARE = 0.01;

/** All the weights inside `layer`, in the order that they were made, which freezing keeps. */
export function weightsOf(layer: Layer): tfl.LayerVariable[] {
  const weights = layersOf(layer).flatMap((part) => (part.built ? part.weights : []));
  return [...new Set(weights)].sort((a, b) => a.id - b.id);
}

function copyEach(where: string, layer: Layer, targets: tfl.LayerVariable[]): void {
  const sources = weightsOf(layer);
  const [had, has] = [sources, targets].map((list) => list.map((w) => formatShape(w.shape)).join());
  if (had !== has) {
    throw new Error(
      `${where}: layer '${layer.name}' has weights of shapes (${had}), but its copy (${has}). ` +
        'Its getConfig must return all that its constructor takes.',
    );
  }
  sources.forEach((source, i) => {
    // tf.js does not enforce constraints in training, so trained weights may break them.
    overwrite(targets[i], source.read());
    targets[i].trainable = source.trainable;
  });
}

/** ρ for σ = `relativeStd` · |w| (Krishnan et al. 2020). */
function relativeRho(kernel: Float32Array, relativeStd: number): Float32Array {
  const meanSquare = kernel.reduce((total, w) => total + w * w, 0) / kernel.length;
  const least = LEAST_SHARE * (Math.sqrt(meanSquare) || 1);
  return kernel.map((w) => rhoFromStd(relativeStd * Math.max(Math.abs(w), least)));
}

/** Gives `copy` the weights of `layer`, each as frozen as it was. */
export async function carryWeights(where: string, layer: Layer, copy: Layer, relativeStd: number) {
  if (!isLinear(layer) || !(copy instanceof VariationalLayer)) {
    return copyEach(where, layer, weightsOf(copy));
  }
  const {kernelMean, kernelRho, bias, priorMean} = copy;
  copyEach(where, layer, bias ? [kernelMean, bias] : [kernelMean]);
  const kernel = kernelMean.read();
  const table = {values: await kernel.data<'float32'>(), shape: kernel.shape};
  checkAllFinite(where, `the kernel of layer '${layer.name}' at `, table);
  const rho = relativeRho(table.values, relativeStd);
  tf.tidy(() => overwrite(kernelRho, tf.tensor(rho, kernel.shape)));
  kernelRho.trainable = kernelMean.trainable;
  // Only the prior that is centred on the weights has a mean for each.
  if (priorMean?.shape.length) overwrite(priorMean, kernel);
}
