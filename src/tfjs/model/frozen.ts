// tf.js runs a frozen batch normalization in training mode, which moves its statistics.
import type {Layer} from '../layer-parts';
import {withMembers} from '../with-weights';

export const hasMovingStatistics = (layer: Layer): boolean =>
  /^(BatchNormalization|BayesBatchRenorm)$/.test(layer.getClassName());

/** Runs `action`, which must not be async, with `layers` ignoring `{training: true}`. */
export function inInferenceMode<T>(layers: Layer[], action: () => T): T {
  const patches = layers.map((layer): [Layer, Pick<Layer, 'call'>] => {
    const call = layer.call.bind(layer);
    return [layer, {call: (inputs, kwargs) => call(inputs, {...kwargs, training: false})}];
  });
  return withMembers(patches, action);
}
