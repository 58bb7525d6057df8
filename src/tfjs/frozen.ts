// tf.js runs a frozen batch normalization in training mode, which moves its statistics.
import * as tfl from '@tensorflow/tfjs-layers';
import type {Layer} from './layer-parts';
import {layersOf} from './model/walk';

/** The layers with weights that are frozen, themselves or as part of a frozen model. */
export function frozenLayers(model: tfl.LayersModel): Layer[] {
  const frozen = layersOf(model).flatMap((layer) => (layer.trainable ? [] : layersOf(layer)));
  return [...new Set(frozen)].filter(
    (layer) => !(layer instanceof tfl.LayersModel) && layer.weights.length > 0,
  );
}

export const hasMovingStatistics = (layer: Layer): boolean =>
  /^(BatchNormalization|BayesBatchRenorm)$/.test(layer.getClassName());

/** Runs `action`, which must not be async, with `layers` ignoring `{training: true}`. */
export function inInferenceMode<T>(layers: Layer[], action: () => T): T {
  const calls = layers.map((layer) => Object.getOwnPropertyDescriptor(layer, 'call'));
  for (const layer of layers) {
    const {call} = layer;
    layer.call = (inputs, kwargs) => call.call(layer, inputs, {...kwargs, training: false});
  }
  try {
    return action();
  } finally {
    layers.forEach((layer, i) => {
      const own = calls[i];
      if (own) Object.defineProperty(layer, 'call', own);
      else Reflect.deleteProperty(layer, 'call');
    });
  }
}
