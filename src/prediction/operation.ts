import * as tf from '@tensorflow/tfjs-core';
import type {Step} from '../tfjs/model/graph';
import {holding, StochasticLayer, type Draw, type Streams} from '../layers/stochastic';
import {UnitNoiseLayer} from '../layers/dropout/unit-noise';
import {layersOfKind} from '../tfjs/model/walk';

/** One draw of a whole model: what a layer holds at the step with this index. */
export type ModelDraw = (layer: StochasticLayer, step: number) => Draw;

/** Takes and returns tensors that hold the same rows once for each of the bound draws. */
export type Compute = (inputs: tf.Tensor[]) => tf.Tensor[];

/** A step of a model, or several fused, ready to run under any draws. */
export interface Operation {
  inputs: number[];
  outputs: number[];
  random: boolean;
  /** How many weights `bind` samples for each draw. */
  weights: number;
  /** Tensors made here belong to the caller's tidy. */
  bind(draws: ModelDraw[]): Compute;
}

/** A subclass that computes something else must not take its parent's fast path. */
export function isUnaltered(layer: StochasticLayer): boolean {
  const {call, forward} = StochasticLayer.prototype as unknown as Record<string, unknown>;
  return layer.call === call && layer['forward'] === forward;
}

/** Runs any layer through its own `apply`, one draw at a time if it has noise inside. */
export function plainOperation({layer, inputs, outputs}: Step, index: number): Operation {
  const noisy = layersOfKind(layer, StochasticLayer);
  const apply: Compute = (xs) => [layer.apply(xs, {})].flat() as tf.Tensor[];
  const under = (draw: ModelDraw, xs: tf.Tensor[]) =>
    holding(
      noisy,
      (inner) => draw(inner, index),
      () => apply(xs),
    );

  const bind = (draws: ModelDraw[]): Compute => {
    if (noisy.length === 0) return apply;
    if (draws.length === 1) return (xs) => under(draws[0], xs);
    if (layer instanceof UnitNoiseLayer && isUnaltered(layer)) {
      return ([x]) => [
        layer.applyStacked(
          x,
          draws.map((draw) => draw(layer, index) as Streams),
        ),
      ];
    }
    return (xs) => {
      const shares = xs.map((x) => tf.split(x, draws.length));
      const results = draws.map((draw, t) =>
        under(
          draw,
          shares.map((share) => share[t]),
        ),
      );
      return outputs.map((_, k) => tf.concat(results.map((result) => result[k])));
    };
  };
  return {inputs, outputs, random: noisy.length > 0, weights: 0, bind};
}
