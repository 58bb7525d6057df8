// What a wrapper needs of the layer inside it, and tf.js keeps to itself.
import * as tf from '@tensorflow/tfjs-core';
import * as tfl from '@tensorflow/tfjs-layers';
import {withSeed, type Config, type Layer, type Shape} from './layer-parts';
import {layersOf} from './model/walk';
import {withMembers} from './with-weights';

/** Makes a wrapper of class `kind` from a config whose `layer` is a class name and a config. */
export function wrapperFromConfig<T extends tf.serialization.Serializable>(
  kind: tf.serialization.SerializableConstructor<T>,
  config: Config,
): T {
  const [, fromConfig] = tf.serialization.SerializationMap.getMap().classNameMap.TimeDistributed;
  return fromConfig(kind as never, {...config}) as T;
}

/**
 * Builds `layer` as a model would, so that its weights are named the same when it is loaded.
 *
 * @param nextSeed seeds each initializer that has no seed of its own.
 */
export function buildLayer(layer: Layer, shapes: Shape[], nextSeed?: () => number): void {
  const seeding = (part: Layer): [Layer, object] => {
    const {addWeight} = Object(part);
    return [
      part,
      {
        addWeight: (
          ...[name, shape, dtype, initializer, ...rest]: Parameters<Layer['addWeight']>
        ) =>
          addWeight.call(
            part,
            name,
            shape,
            dtype,
            initializer && nextSeed ? withSeed(initializer, nextSeed()) : initializer,
            ...rest,
          ),
      },
    ];
  };
  const inputs = shapes.map((batchShape, i) =>
    tfl.input({batchShape, name: `${layer.name}_input${i}`}),
  );
  withMembers(layersOf(layer).map(seeding), () =>
    layer.apply(inputs.length > 1 ? inputs : inputs[0]),
  );
}

/** The weights inside `layer` that an optimizer may change, even while they are frozen. */
export function learnedWeights(layer: Layer): tfl.LayerVariable[] {
  const declared = layersOf(layer).flatMap((part) => part['_trainableWeights']);
  return [...new Set([...declared, ...layer.trainableWeights])];
}

interface Cell extends Layer {
  dropout?: number;
  recurrentDropout?: number;
}

/** The recurrent cells inside `layer` that have dropout rates, even of 0. */
export function cellsOf(layer: Layer): Cell[] {
  return layersOf(layer).filter((part) => 'recurrentDropoutMask' in part);
}

/**
 * Runs `action` with the dropout of the recurrent cells in `layer` switched on, although the layer
 * is not training. A cell asks for its masks at the first step, and keeps them for the sequence.
 */
export function withCellDropout<T>(
  layer: Layer,
  drop: ((ones: tf.Tensor, rate: number) => tf.Tensor) | undefined,
  action: () => T,
): T {
  const cells = cellsOf(layer);
  const patches = cells.map((cell): [Layer, object] => {
    const call = cell.call.bind(cell);
    const masks = {dropoutMask: null, recurrentDropoutMask: null};
    return [
      cell,
      {...masks, dropoutFunc: drop, call: (x: tf.Tensor[]) => call(x, {training: !!drop})},
    ];
  });
  return withMembers(patches, () => {
    try {
      return action();
    } finally {
      for (const cell of cells.map(Object))
        tf.dispose([cell.dropoutMask, cell.recurrentDropoutMask]);
    }
  });
}
