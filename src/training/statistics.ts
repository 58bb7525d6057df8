import * as tf from '@tensorflow/tfjs-core';
import type * as tfl from '@tensorflow/tfjs-layers';
import {toTensor} from '../tfjs/model/feeds';
import {headLayersOf, isHeadLayer, type HeadLayer} from '../layers/heads/find';
import {graphOf} from '../tfjs/model/graph';
import {Standardize} from '../layers/normalization/standardize';
import {holding, stochasticLayersOf} from '../layers/stochastic';
import {layersOf, layersOfKind} from '../tfjs/model/walk';
import type {Examples, Pass} from './examples';

/** The mean and standard deviation of each entry of the last axis, in float64. */
class ColumnMoments {
  private count = 0;
  /** Sums are taken from the first row, so a constant column has a variance of exactly 0. */
  private origin: number[] = [];
  private sum: number[] = [];
  private squares: number[] = [];

  add(values: ArrayLike<number>, columns: number): void {
    if (this.count === 0) {
      this.origin = Array.from({length: columns}, (_, k) => values[k]);
      [this.sum, this.squares] = [this.origin.map(() => 0), this.origin.map(() => 0)];
    }
    const {origin, sum, squares} = this;
    for (let start = 0; start < values.length; start += columns, this.count++) {
      for (let k = 0; k < columns; k++) {
        const deviation = values[start + k] - origin[k];
        sum[k] += deviation;
        squares[k] += deviation * deviation;
      }
    }
  }

  applyTo(layer: HeadLayer | Standardize): void {
    if (this.count === 0) return;
    const offset = this.sum.map((total) => total / this.count);
    layer.setStatistics?.(
      offset.map((value, k) => this.origin[k] + value),
      offset.map((value, k) => Math.sqrt(Math.max(0, this.squares[k] / this.count - value ** 2))),
    );
  }
}

type Columns = {values: ArrayLike<number>; shape: number[]}[];
type Probe = {layer: HeadLayer | Standardize; see: (batch: Examples) => Columns | Promise<Columns>};

/** What reaches `layer` when the model runs on `batch` without noise. */
async function inputsOf(model: tfl.LayersModel, layer: Standardize, batch: Examples) {
  const seen: tf.Tensor[] = [];
  layer.setCallHook((inputs) => seen.push(tf.keep(tf.clone([inputs].flat()[0]))));
  try {
    const run = () => tf.tidy(() => void model.call(batch.xs.map(toTensor), {}));
    holding(stochasticLayersOf(model), () => 'mean', run);
    return await Promise.all(seen.map(async (x) => ({values: await x.data(), shape: x.shape})));
  } finally {
    layer.clearCallHook();
    tf.dispose(seen);
  }
}

async function measure(probes: Probe[], pass: Pass): Promise<void> {
  const needed = await Promise.all(probes.map(({layer}) => layer.needsStatistics?.()));
  const open = probes.filter((_, i) => needed[i]);
  if (open.length === 0) return;
  const moments = open.map(() => new ColumnMoments());
  for await (const batch of pass()) {
    for (const [i, {see}] of open.entries()) {
      for (const {values, shape} of await see(batch))
        moments[i].add(values, shape[shape.length - 1]);
    }
  }
  open.forEach(({layer}, i) => moments[i].applyTo(layer));
}

/** Gives heads and `standardize` layers that have no statistics those of the training rows. */
export async function measureStatistics(
  where: string,
  model: tfl.LayersModel,
  pass: Pass,
): Promise<void> {
  const heads = headLayersOf(model);
  const onData: Probe[] = [];
  for (const layer of layersOf(model).filter(isHeadLayer)) {
    if (heads.includes(layer)) {
      onData.push({layer, see: ({ys}) => ys.filter((_, i) => heads[i] === layer)});
    } else if (await layer.needsStatistics?.()) {
      throw new Error(
        `${where}: the head '${layer.name}' is not an output of the model, so its targets are ` +
          'unknown. Make it the last layer, or give it targetMean and targetScale.',
      );
    }
  }
  const inside: Probe[] = [];
  const {steps} = graphOf(model);
  for (const layer of layersOfKind(model, Standardize)) {
    const slots = steps.filter((step) => step.layer === layer).map((step) => step.inputs[0]);
    if (slots.length > 0 && slots.every((slot) => slot < model.inputs.length)) {
      onData.push({layer, see: ({xs}) => slots.map((slot) => xs[slot])});
    } else {
      inside.push({layer, see: (batch) => inputsOf(model, layer, batch)});
    }
  }
  await measure(onData, pass);
  // Each of these depends on the statistics of those before it.
  for (const probe of inside) await measure([probe], pass);
}
