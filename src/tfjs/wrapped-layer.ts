// What a wrapper needs of the layer inside it, and tf.js keeps to itself.
import * as tf from '@tensorflow/tfjs-core';
import * as tfl from '@tensorflow/tfjs-layers';
import {
  enforce,
  kindOf,
  serialize,
  withSeed,
  type Config,
  type Layer,
  type Shape,
} from './layer-parts';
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

/** Makes a weight keep its constraint in training. tf.js would apply it only on loading. */
export function keepConstrained(weight: tfl.LayerVariable): void {
  if (weight['constraint']) enforce(weight, weight['constraint']);
}

/** `getConfig`, in which tf.js gives a depthwise kernel's regularizer as its constraint. */
export function configOf(layer: Layer): Config {
  const config = layer.getConfig();
  if (kindOf(layer) !== 'DepthwiseConv2D') return config;
  return {...config, depthwiseConstraint: serialize(Object(layer).depthwiseConstraint ?? null)};
}

interface Cell extends Layer {
  dropout?: number;
  recurrentDropout?: number;
}

/** The recurrent cells inside `layer` that have dropout rates, even of 0. */
export function cellsOf(layer: Layer): Cell[] {
  return layersOf(layer).filter((part) => 'recurrentDropoutMask' in part);
}

/** Runs `action` with new dropout masks. `tf.layers.rnn` would keep its first ones for good. */
export function withNewMasks<T>(layer: Layer, action: () => T): T {
  const cells = cellsOf(layer);
  const patches = cells.map(
    (cell) => [cell, {dropoutMask: null, recurrentDropoutMask: null}] as const,
  );
  return withMembers(patches, () => {
    try {
      return action();
    } finally {
      tf.dispose(cells.map(Object).map((cell) => [cell.dropoutMask, cell.recurrentDropoutMask]));
    }
  });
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
  const patches = cellsOf(layer).map((cell): [Layer, object] => {
    const call = cell.call.bind(cell);
    return [cell, {dropoutFunc: drop, call: (x: tf.Tensor[]) => call(x, {training: !!drop})}];
  });
  return withMembers(patches, action);
}
