import * as tf from '@tensorflow/tfjs-core';
import * as tfl from '@tensorflow/tfjs-layers';
import type {Layer, LayerArgs} from '../tfjs/layer-parts';
import {configOf} from '../tfjs/wrapped-layer';
import {unwrap, wrappedBy} from './structure';

/** How a copy differs from its original. */
export interface Edits {
  /** What stands in for `layer`, if anything does. `clone` makes an unbuilt copy of it. */
  replace(layer: Layer, clone: () => Layer): Layer | undefined;
  /** What goes in front of `layer`, if anything does. `input` is for the first of a Sequential. */
  precede(layer: Layer, input: LayerArgs): Layer | undefined;
}

function cloneLayer(layer: Layer): Layer {
  const kind = layer.constructor as tf.serialization.SerializableConstructor<Layer>;
  const clone = kind.fromConfig(kind, configOf(layer));
  // Its weights will be overwritten, and tf.js's initializers are slow and draw on Math.random.
  clone.setFastWeightInitDuringBuild(true);
  return clone;
}

/**
 * Connects new layers as a model's own are connected, keeping their names, sharing and nesting.
 * Going through the model's JSON would need every class registered and undo some of the sharing.
 */
export class Rebuilder {
  /** By original, inner layers first. Their weights are not yet set. */
  readonly copies = new Map<Layer, Layer>();
  private readonly inserted = new Map<Layer, Layer | undefined>();

  constructor(
    private readonly where: string,
    private readonly edits: Edits,
  ) {}

  copy(layer: Layer): Layer {
    const copy = this.copies.get(layer) ?? this.make(layer);
    this.copies.set(layer, copy);
    return copy;
  }

  private make(layer: Layer): Layer {
    if (layer instanceof tfl.Sequential) return this.sequential(layer);
    if (layer instanceof tfl.LayersModel) return this.functional(layer);
    const inner = wrappedBy(layer);
    if (inner) return tfl.layers.timeDistributed({...layer.getConfig(), layer: this.copy(inner)});
    return this.edits.replace(layer, () => this.clone(layer)) ?? this.clone(layer);
  }

  private clone(layer: Layer): Layer {
    try {
      return cloneLayer(layer);
    } catch (cause) {
      throw new Error(
        `${this.where}: layer '${layer.name}' cannot be made again from what its getConfig ` +
          `returns: ${(cause as Error).message}`,
        {cause},
      );
    }
  }

  /** The layers that take the place of one use of `layer`. */
  private chain(layer: Layer, input: LayerArgs = {}): Layer[] {
    if (!this.inserted.has(layer))
      this.inserted.set(layer, this.edits.precede(unwrap(layer), input));
    const before = this.inserted.get(layer);
    return before ? [before, this.copy(layer)] : [this.copy(layer)];
  }

  private sequential({name, layers, inputs}: tfl.Sequential): tfl.Sequential {
    const input = {batchInputShape: inputs[0].shape, dtype: inputs[0].dtype};
    const chains = layers.map((layer, i) => this.chain(layer, i === 0 ? input : {}));
    return tfl.sequential({name, layers: chains.flat()});
  }

  private functional(model: tfl.LayersModel): tfl.LayersModel {
    const inputs = model.inputs.map(({sourceLayer, shape, dtype}) =>
      tfl.input({name: sourceLayer.name, batchShape: shape, dtype}),
    );
    const twins = new Map(model.inputs.map((input, i) => [input, inputs[i]]));
    const twinOf = (tensor: tfl.SymbolicTensor): tfl.SymbolicTensor => {
      if (!twins.has(tensor)) {
        const {inputTensors, outputTensors} = tensor.sourceLayer.inboundNodes[tensor.nodeIndex];
        let values = inputTensors.map(twinOf);
        for (const layer of this.chain(tensor.sourceLayer)) {
          values = [layer.apply(values.length > 1 ? values : values[0])].flat() as typeof values;
        }
        outputTensors.forEach((output, i) => twins.set(output, values[i]));
      }
      return twins.get(tensor) as tfl.SymbolicTensor;
    };
    return tfl.model({name: model.name, inputs, outputs: model.outputs.map(twinOf)});
  }
}
