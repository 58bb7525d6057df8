import * as tf from '@tensorflow/tfjs-core';
import type * as tfl from '@tensorflow/tfjs-layers';
import {graphOf, type Graph, type Step} from '../tfjs/model/graph';
import {LinearLayer} from '../layers/linear/linear';
import type {Layer, Shape} from '../tfjs/layer-parts';
import {layersOf} from '../tfjs/model/walk';
import {findFusion} from './fusion';
import {linearOperation} from './linear-operation';
import {isUnaltered, plainOperation, type ModelDraw, type Operation} from './operation';

/** Tensors by slot. */
export type Values = Map<number, tf.Tensor>;

/** A model, arranged for running many times on the same rows. */
export interface Plan {
  /** What no noise reaches, and so runs once. */
  trunk: Operation[];
  /** The slots that the trunk hands on. */
  frontier: number[];
  branch: Operation[];
  output: number;
  shapes: Shape[];
}

const makesMask = (layer: Layer) =>
  layer.getClassName() === 'Masking' || ('maskZero' in layer && layer.maskZero === true);

/** Only tf.js's own executor carries masks from layer to layer, so such a model is one step. */
function stepsOf(model: tfl.LayersModel): Graph {
  const graph = graphOf(model);
  if (!layersOf(model).some(makesMask)) return graph;
  const whole = {layer: model, inputs: [...model.inputs.keys()], outputs: graph.outputs};
  return {...graph, steps: [whole]};
}

export async function planOf(model: tfl.LayersModel): Promise<Plan> {
  const graph = stepsOf(model);
  const [trunk, branch]: Operation[][] = [[], []];
  const absorbed = new Set<Step>();
  const noisy = new Set<number>();
  for (const [index, step] of graph.steps.entries()) {
    if (absorbed.has(step)) continue;
    let operation: Operation;
    if (step.layer instanceof LinearLayer && isUnaltered(step.layer)) {
      const fusion = findFusion(graph, step, step.layer);
      for (const next of fusion.absorbed) absorbed.add(next);
      operation = await linearOperation(step, index, fusion);
    } else {
      operation = plainOperation(step, index);
    }
    const isNoisy = operation.random || operation.inputs.some((slot) => noisy.has(slot));
    (isNoisy ? branch : trunk).push(operation);
    if (isNoisy) for (const slot of operation.outputs) noisy.add(slot);
  }
  const [output] = graph.outputs;
  const read = new Set([...branch.flatMap(({inputs}) => inputs), output]);
  const frontier = [...read].filter((slot) => !noisy.has(slot));
  return {trunk, frontier, branch, output, shapes: graph.shapes};
}

/**
 * Binds `operations` to `draws`, for use inside a tidy. Each value made on the way is freed after its
 * last use, so that the next one takes its place in the cache.
 */
export function bindAll(operations: Operation[], draws: ModelDraw[], wanted: number[]) {
  const computes = operations.map((operation) => operation.bind(draws));
  const lastUse = new Map(operations.flatMap(({inputs}, i) => inputs.map((slot) => [slot, i])));
  return (given: Values): tf.Tensor[] => {
    const values = new Map(given);
    const valueOf = (slot: number) => values.get(slot) as tf.Tensor;
    operations.forEach(({inputs, outputs}, i) => {
      tf.tidy(() => computes[i](inputs.map(valueOf))).forEach((y, k) => values.set(outputs[k], y));
      const spent = (slot: number) =>
        lastUse.get(slot) === i && !given.has(slot) && !wanted.includes(slot);
      tf.dispose(inputs.filter(spent).map(valueOf));
    });
    return wanted.map(valueOf);
  };
}
