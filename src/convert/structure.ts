// Which layers of a model can be reached and replaced.
import * as tfl from '@tensorflow/tfjs-layers';
import {kindOf, wrappedLayer, type Layer} from '../tfjs/layer-parts';

export function wrappedBy(layer: Layer): Layer | undefined {
  return kindOf(layer) === 'TimeDistributed' ? wrappedLayer(layer) : undefined;
}

/** The layer that does the work of any number of TimeDistributed wrappers. */
export function unwrap(layer: Layer): Layer {
  const inner = wrappedBy(layer);
  return inner ? unwrap(inner) : layer;
}

/** `root` and the layers inside its models and TimeDistributed wrappers, each once. */
export function partsOf(root: Layer): Layer[] {
  const inner = root instanceof tfl.LayersModel ? root.layers : [wrappedBy(root) ?? []].flat();
  return [...new Set([root, ...inner.flatMap(partsOf)])];
}

export const isLinear = (layer: Layer) => ['Dense', 'Conv1D', 'Conv2D'].includes(kindOf(layer));

export const isDropout = (layer: Layer) => ['Dropout', 'SpatialDropout1D'].includes(kindOf(layer));
