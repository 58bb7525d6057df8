// tf.js runs a frozen batch normalization in training mode, which moves its statistics.
import type {Layer} from '../layer-parts';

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
