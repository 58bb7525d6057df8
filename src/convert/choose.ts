import type * as tfl from '@tensorflow/tfjs-layers';
import {refuse, show} from '../core/options';
import {graphOf} from '../tfjs/model/graph';
import type {Layer} from '../tfjs/layer-parts';
import type {Method} from './methods';
import {
  hasCellDropout,
  hasKernel,
  isDropout,
  isLinear,
  isRecurrent,
  isWrappable,
  partsOf,
  unwrap,
} from './structure';

/** Layers or their names, or a test for each layer that can be converted. */
export type LayerChoice = readonly (string | Layer)[] | ((layer: Layer) => boolean);

/** The layers that no kernel comes before. */
function readersOfData(model: tfl.LayersModel): Set<Layer> {
  const [readers, hidden] = [new Set<Layer>(), new Set<number>()];
  for (const {layer, inputs, outputs} of graphOf(model).steps) {
    const readsData = !inputs.some((slot) => hidden.has(slot));
    if (readsData) readers.add(unwrap(layer));
    if (!readsData || hasKernel(layer)) {
      for (const slot of outputs) hidden.add(slot);
    }
  }
  return readers;
}

/** The dropout that the model was trained with; else hidden units; else, having none, the inputs. */
function placesForDropout(model: tfl.LayersModel, parts: Layer[]): Layer[] {
  const trained = parts.filter((layer) => isDropout(layer) || hasCellDropout(layer));
  const [linear, readers] = [parts.filter(isLinear), readersOfData(model)];
  const hidden = linear.filter((layer) => !readers.has(layer));
  return [trained, hidden].find((layers) => layers.length > 0) ?? linear;
}

function canConvert(layer: Layer, method: Method): boolean {
  if (isLinear(layer)) return true;
  if (method === 'dropout') return isDropout(layer) || isRecurrent(layer);
  return method !== 'dropConnect' && isWrappable(layer);
}

/** The layers to convert. Naming a nested model or a TimeDistributed chooses among those inside. */
export function chooseLayers(
  where: string,
  model: tfl.LayersModel,
  choice: LayerChoice | undefined,
  method: Method,
): Set<Layer> {
  const byDefault = (root: Layer) =>
    method === 'dropout' ? placesForDropout(model, partsOf(root)) : partsOf(root).filter(isLinear);
  // A normalization layer is converted only by name, so that `() => true` leaves it alone.
  const candidates = partsOf(model).filter(
    (layer) => canConvert(layer, method) && (hasKernel(layer) || isDropout(layer)),
  );
  const names = candidates.map(({name}) => show(name));
  const offer =
    names.length === 0
      ? `Method '${method}' can convert none of its layers.`
      : `These can be converted: ${names.length > 20 ? '…, ' : ''}${names.slice(-20).join(', ')}.`;

  const find = (entry: string | Layer): Layer[] => {
    const matches = partsOf(model).filter((layer) => layer === entry || layer.name === entry);
    const found = matches.flatMap((layer) =>
      canConvert(unwrap(layer), method) ? unwrap(layer) : byDefault(layer),
    );
    if (found.length > 0) return found;
    const fault = matches[0]
      ? `is a ${matches[0].getClassName()}, which '${method}' does not convert`
      : 'is not in the model';
    const name = show(typeof entry === 'string' ? entry : (entry?.name ?? entry));
    throw new Error(`${where}: in layers, ${name} ${fault}. ${offer}`);
  };

  let chosen: Layer[];
  if (choice === undefined) chosen = byDefault(model);
  else if (typeof choice === 'function') chosen = candidates.filter((layer) => choice(layer));
  else if (Array.isArray(choice)) chosen = choice.flatMap(find);
  else refuse(where, 'layers', 'an array of names or layers, or a function', choice);
  if (chosen.length > 0) return new Set(chosen);
  const fault =
    choice === undefined
      ? 'the model has no dense, conv1d or conv2d layer, and other kinds must be named in the layers option'
      : "the layers option matches none of the model's layers";
  throw new Error(`${where}: ${fault}. ${offer}`);
}
