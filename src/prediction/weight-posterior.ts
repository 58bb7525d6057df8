import type * as tf from '@tensorflow/tfjs-core';
import type * as tfl from '@tensorflow/tfjs-layers';

/**
 * A network with fixed weights: one tensor for each input of the model, and one for each output. It
 * is called inside a `tf.tidy`.
 */
export type ModelFunction = (inputs: tf.Tensor[]) => tf.Tensor[];

/** A distribution over a network's weights. Every call that takes a model takes one of these too. */
export interface WeightPosterior {
  /** The network. It supplies the shapes of the inputs and outputs, and the head. */
  readonly model: tfl.LayersModel;
  /** For a model with no head: the standard deviation of the noise on each output. */
  readonly noiseStd?: number | number[];

  /**
   * Draw number `index` for `seed`, which is always the same function. Tensors that are made here
   * belong to the caller, who keeps them for as long as the function is in use.
   */
  draw(seed: number, index: number): ModelFunction;
  /** The network at the posterior's mean. */
  mean(): ModelFunction;
}
