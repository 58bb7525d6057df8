// tf.js hands a mask from layer to layer, but never to a loss or to the caller. The graph tells which
// values are masked, and the inputs tell where.
import * as tf from '@tensorflow/tfjs-core';
import type {Table} from '../../core/data';
import type {Graph, Step} from './graph';
import {layersOf} from './walk';

/** Marks as padding the steps at which the model's input number `input` holds only `value`. */
export interface Mask {
  input: number;
  value: number;
  /** How many leading axes name a step, counting the rows. */
  axes: number;
}

function maskMadeBy(step: Step, {shapes}: Graph): Mask | undefined {
  const [input] = step.inputs;
  const layer = layersOf(step.layer).at(-1) ?? step.layer; // It may be in a wrapper.
  const rank = shapes[input].length;
  if (layer.getClassName() === 'Masking') {
    return {input, value: Math.fround(Number(layer.getConfig().maskValue ?? 0)), axes: rank - 1};
  }
  const masksZero = layer.getClassName() === 'Embedding' && layer.getConfig().maskZero;
  return masksZero ? {input, value: 0, axes: rank} : undefined;
}

/** The mask of each slot that has one, from a `masking` or `embedding` layer on an input. */
export function masksOf(graph: Graph): Map<number, Mask> {
  const masks = new Map<number, Mask>();
  const computed = new Set(graph.steps.flatMap((step) => step.outputs));
  for (const step of graph.steps) {
    const made = computed.has(step.inputs[0]) ? undefined : maskMadeBy(step, graph);
    const carried = step.inputs.map((slot) => masks.get(slot)).find(Boolean);
    const mask = made ?? (step.layer.supportsMasking ? carried : undefined);
    if (!mask || mask.axes < 2) continue;
    for (const slot of step.outputs)
      if (graph.shapes[slot].length > mask.axes) masks.set(slot, mask);
  }
  return masks;
}

/**
 * For values of this `shape`, 1 at each position (all but the last axis) that is padding. Undefined if
 * there is none, or if a layer has changed the number of steps.
 */
export function paddingIn(
  shape: number[],
  mask: Mask | undefined,
  inputs: Table[],
): Uint8Array | undefined {
  if (!mask) return undefined;
  const {values, shape: inputShape} = inputs[mask.input];
  const leading = inputShape.slice(0, mask.axes);
  if (!tf.util.arraysEqual(leading, shape.slice(0, mask.axes))) return undefined;
  const steps = tf.util.sizeFromShape(leading);
  const padding = new Uint8Array(tf.util.sizeFromShape(shape.slice(0, -1)));
  const [width, positions] = [values.length / steps, padding.length / steps];
  for (let step = 0; step < steps; step++) {
    const features = values.subarray(step * width, (step + 1) * width);
    if (features.every((value) => value === mask.value)) {
      padding.fill(1, step * positions, (step + 1) * positions);
    }
  }
  return padding.includes(1) ? padding : undefined;
}
