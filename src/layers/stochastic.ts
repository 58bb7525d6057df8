import type * as tf from '@tensorflow/tfjs-core';
import {Rng} from '../core/random/rng';
import {resolveSeed} from '../core/random/seed';
import {BayesLayer} from './base';
import type {Layer} from '../tfjs/layer-parts';
import {layersOf} from '../tfjs/model/walk';

/** One function from the posterior, for all rows; or, with `'mean'`, no noise at all. */
export type Draw = 'mean' | Streams;

export interface Streams {
  /** Starts again on every call, so that all uses of a layer see the same weights. */
  weights(): Rng;
  /** Goes on from call to call, so that each use of a layer drops other units. */
  units(): Rng;
}

/** How many layers lie before `layer`, along the first input of each. */
function depthOf(layer: Layer): number {
  let depth = 0;
  for (let at = layer.inboundNodes[0]?.inputTensors[0]; at?.inputs.length; depth++) {
    at = at.inputs[0];
  }
  return depth;
}

/** A layer with two noise modes: its training estimator, and a held draw. */
export abstract class StochasticLayer extends BayesLayer {
  /** The estimator's noise. `bayes.fit` replaces it to follow its own seed. */
  noise?: Rng;
  /** Set by `holding`. It is a field because wrappers and `model.predict` drop call arguments. */
  held?: Draw;

  protected abstract estimate(x: tf.Tensor, rng: Rng, training: boolean): tf.Tensor;
  protected abstract applyDraw(x: tf.Tensor, draw: Draw): tf.Tensor;

  protected forward(x: tf.Tensor, training: boolean): tf.Tensor {
    if (this.held) return this.applyDraw(x, this.held);
    this.noise ??= new Rng(resolveSeed(this.where, this.seed), 'noise', depthOf(this));
    return this.estimate(x, this.noise, training);
  }
}

/** Runs `action`, which must not be async, with each layer holding its draw. */
export function holding<T>(
  layers: StochasticLayer[],
  drawOf: (layer: StochasticLayer) => Draw,
  action: () => T,
): T {
  for (const layer of layers) layer.held = drawOf(layer);
  try {
    return action();
  } finally {
    for (const layer of layers) layer.held = undefined;
  }
}

/** Whether `layer` itself draws noise. */
export const isStochastic = (layer: Layer): layer is StochasticLayer =>
  layer instanceof StochasticLayer;

/** The layers inside `root` that draw noise. Their seeds depend on this order. */
export const stochasticLayersOf = (root: Layer): StochasticLayer[] =>
  layersOf(root).filter(isStochastic);
