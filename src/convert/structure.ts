// Which layers of a model can be reached and replaced.
import * as tfl from '@tensorflow/tfjs-layers';
import {BayesLayer} from '../layers/base';
import {cellsOf, learnedWeights} from '../tfjs/wrapped-layer';
import {layersOfKind} from '../tfjs/model/walk';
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

const isPlain = (layer: Layer) =>
  partsOf(layer).length === 1 && layersOfKind(layer, BayesLayer).length === 0;

export const isRecurrent = (layer: Layer) => isPlain(layer) && cellsOf(layer).length > 0;

export const hasCellDropout = (layer: Layer) =>
  isRecurrent(layer) && cellsOf(layer).some((cell) => cell.dropout || cell.recurrentDropout);

/** Whether the `variational` wrapper has weights to make random in `layer`. */
export const isWrappable = (layer: Layer) => isPlain(layer) && learnedWeights(layer).length > 0;

/** As opposed to a normalization's or an activation's weights, which have one axis. */
export const hasKernel = (layer: Layer) => layer.weights.some(({shape}) => shape.length > 1);
