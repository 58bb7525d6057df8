// The layers that draw noise, and how prediction makes them hold one draw.
import type {Layer} from '../tfjs/layer-parts';
import {layersOf} from '../tfjs/model/walk';
import {BayesLayer, type Draw} from './base';

export type {Draw, Streams} from './base';

export type StochasticLayer = BayesLayer & {readonly stochastic: true};

/** Whether `layer` itself draws noise. */
export function isStochastic(layer: Layer): layer is StochasticLayer {
  return layer instanceof BayesLayer && layer.stochastic;
}

/** The layers inside `root` that draw noise. Their seeds depend on this order. */
export function stochasticLayersOf(root: Layer): StochasticLayer[] {
  return layersOf(root).filter(isStochastic);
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
