import * as tf from '@tensorflow/tfjs-core';
import type * as tfl from '@tensorflow/tfjs-layers';
import {checkAllFinite, formatShape} from '../core/data';
import {measureScale} from '../core/math/scale';
import {BayesLayer} from '../layers/base';
import {Variational} from '../layers/wrappers/variational';
import {Wrapper} from '../layers/wrappers/wrapper';
import {rhoFromStd} from '../layers/weights/prior';
import {overwrite, type Layer} from '../tfjs/layer-parts';
import {VariationalLayer} from '../layers/linear/variational';
import {layersOf} from '../tfjs/model/walk';

/** A weight counts as at least this share of the typical size of those around it, so that σ > 0. */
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
function relativeRho(values: Float32Array, relativeStd: number): Float32Array {
  const {mean, std} = measureScale(values);
  const least = LEAST_SHARE * (Math.hypot(mean, std) || 1);
  return values.map((w) => rhoFromStd(relativeStd * Math.max(Math.abs(w), least)));
}

/** The weights of `copy` that stand for those of `layer`. */
function counterparts(layer: Layer, copy: Layer): tfl.LayerVariable[] {
  if (layer instanceof BayesLayer) return weightsOf(copy);
  if (copy instanceof VariationalLayer) return [copy.kernelMean, copy.bias ?? []].flat();
  return weightsOf(copy instanceof Wrapper ? copy.layer : copy);
}

/** Gives `copy` the weights of `layer`, each as frozen as it was. */
export async function carryWeights(where: string, layer: Layer, copy: Layer, relativeStd: number) {
  copyEach(where, layer, counterparts(layer, copy));
  if (layer instanceof BayesLayer) return;
  if (!(copy instanceof VariationalLayer || copy instanceof Variational)) return;
  const {weights, priorMeans} = copy.gaussianPosterior;
  for (const [i, {mean, rho}] of weights.entries()) {
    const trained = mean.read();
    const table = {values: await trained.data<'float32'>(), shape: trained.shape};
    checkAllFinite(where, `the weights of layer '${layer.name}' at `, table);
    tf.tidy(() => overwrite(rho, tf.tensor(relativeRho(table.values, relativeStd), table.shape)));
    rho.trainable = mean.trainable;
    // Only the prior that is centred on the weights has a mean for each, which it does not learn.
    const priorMean = priorMeans[i];
    if (priorMean?.trainable === false) overwrite(priorMean, trained);
  }
}
