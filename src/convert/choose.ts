import type * as tfl from '@tensorflow/tfjs-layers';
import {refuse, show} from '../core/options';
import {graphOf} from '../tfjs/model/graph';
import type {Layer} from '../tfjs/layer-parts';
import {isDropout, isLinear, partsOf, unwrap} from './structure';

/** Layers or their names, or a test for each layer that can be converted. */
export type LayerChoice = readonly (string | Layer)[] | ((layer: Layer) => boolean);

/** The layers that no kernel comes before. */
function readersOfData(model: tfl.LayersModel): Set<Layer> {
  const [readers, hidden] = [new Set<Layer>(), new Set<number>()];
  for (const {layer, inputs, outputs} of graphOf(model).steps) {
    const readsData = !inputs.some((slot) => hidden.has(slot));
    if (readsData) readers.add(unwrap(layer));
    if (!readsData || layer.weights.some(({shape}) => shape.length > 1)) {
      for (const slot of outputs) hidden.add(slot);
    }
  }
  return readers;
}

/** The dropout that the model was trained with; else hidden units; else, having none, the inputs. */
function placesForDropout(model: tfl.LayersModel, candidates: Layer[]): Layer[] {
  const readers = readersOfData(model);
  const hidden = candidates.filter((layer) => !readers.has(layer));
  return [candidates.filter(isDropout), hidden].find((layers) => layers.length > 0) ?? candidates;
}

/** The layers to convert. Naming a nested model or a wrapper chooses the layers inside it. */
export function chooseLayers(
  where: string,
  model: tfl.LayersModel,
  choice: LayerChoice | undefined,
  byDropout: boolean,
): Set<Layer> {
  const candidatesIn = (root: Layer) =>
    partsOf(root).filter((layer) => isLinear(layer) || (byDropout && isDropout(layer)));
  const byDefault = (root: Layer) =>
    byDropout ? placesForDropout(model, candidatesIn(root)) : candidatesIn(root);
  const candidates = candidatesIn(model);
  if (candidates.length === 0) {
    throw new Error(`${where}: the model has no dense, conv1d or conv2d layer to convert.`);
  }
  const names = candidates.map(({name}) => show(name));
  const offer = `These can be converted: ${names.length > 20 ? '…, ' : ''}${names.slice(-20).join(', ')}.`;

  const find = (entry: string | Layer): Layer[] => {
    const matches = partsOf(model).filter((layer) => layer === entry || layer.name === entry);
    const found = matches.flatMap(byDefault);
    if (found.length > 0) return found;
    const fault = matches[0] ? `is a ${matches[0].getClassName()}` : 'is not in the model';
    throw new Error(`${where}: in layers, ${show(Object(entry).name ?? entry)} ${fault}. ${offer}`);
  };

  let chosen: Layer[];
  if (choice === undefined) chosen = byDefault(model);
  else if (typeof choice === 'function') chosen = candidates.filter((layer) => choice(layer));
  else if (Array.isArray(choice)) chosen = choice.flatMap(find);
  else refuse(where, 'layers', 'an array of names or layers, or a function', choice);
  if (chosen.length === 0)
    throw new Error(`${where}: the layers option matches none of the model's layers. ${offer}`);
  return new Set(chosen);
}
