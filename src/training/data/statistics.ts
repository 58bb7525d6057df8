import * as tf from '@tensorflow/tfjs-core';
import type * as tfl from '@tensorflow/tfjs-layers';
import type {Table} from '../../core/data';
import {describeOutliers, ScaleEstimator, type Scale} from '../../core/math/scale';
import type {Warn} from '../../core/warnings';
import {headLayersOf, isHeadLayer, type HeadLayer} from '../../layers/heads/find';
import {Standardize} from '../../layers/normalization/standardize';
import {holding, stochasticLayersOf} from '../../layers/stochastic';
import {frozenLayers} from '../../tfjs/compiled';
import {toTensor, type Rows} from '../../tfjs/model/feeds';
import {graphOf, type Graph} from '../../tfjs/model/graph';
import {masksOf, paddingIn, type Mask} from '../../tfjs/model/padding';
import {layersOf, layersOfKind} from '../../tfjs/model/walk';
import {countRows, type Examples, type Pass} from './examples';
import {rowWeights, spread} from './weights';

/** Values from one batch, whose columns are the entries of the last axis. */
interface Columns {
  table: Table;
  weights?: Rows;
  observed?: Rows;
  mask?: Mask;
}

/** A layer that needs statistics, and where their values come from. */
interface Measurement {
  layer: HeadLayer | Standardize;
  /** What messages call the values. */
  name: string;
  /** Whether the values come from running the layers before it. */
  isInside?: boolean;
  read(batch: Examples): Columns[] | Promise<Columns[]>;
}

const MAX_LISTED_COLUMNS = 5;

const numbered = (name: string, index: number, count: number) =>
  count > 1 ? `${name}[${index}]` : name;

function measurementOfHead(model: tfl.LayersModel, graph: Graph, layer: HeadLayer): Measurement {
  const masks = masksOf(graph);
  const outputs = headLayersOf(model).flatMap((other, i) => (other === layer ? [i] : []));
  const name = numbered('y', outputs[0], graph.outputs.length);
  const read = ({ys, weights, observed}: Examples) =>
    outputs.map((i) => {
      const {values, shape} = ys[i];
      const transformed = Float64Array.from(
        values,
        (value) => layer.transformTarget?.(value) ?? value,
      );
      const mask = masks.get(graph.outputs[i]);
      return {
        table: {values: transformed, shape},
        weights: weights[i],
        observed: observed[i],
        mask,
      };
    });
  return {layer, name: layer.transformTarget ? `${name}, as the head transforms it,` : name, read};
}

/** What reaches `layer` when the model runs on `batch` without noise: one tensor for each call. */
async function inputsOf(
  model: tfl.LayersModel,
  layer: Standardize,
  batch: Examples,
  isPerStep: boolean,
) {
  const seen: tf.Tensor[] = [];
  layer.setCallHook((inputs) => seen.push(tf.keep(tf.clone([inputs].flat()[0]))));
  try {
    const run = () => tf.tidy(() => void model.call(batch.xs.map(toTensor), {}));
    holding(stochasticLayersOf(model), () => 'mean', run);
    const inputs = isPerStep ? [tf.stack(seen, 1)] : [...seen];
    seen.push(...inputs);
    return await Promise.all(
      inputs.map(async (x) => ({values: await x.data<'float32'>(), shape: x.shape})),
    );
  } finally {
    layer.clearCallHook();
    tf.dispose(seen);
  }
}

function measurementOfInput(model: tfl.LayersModel, graph: Graph, layer: Standardize): Measurement {
  const masks = masksOf(graph);
  const uses = graph.steps.filter((step) => layersOf(step.layer).includes(layer));
  const slots = uses.map((step) => step.inputs[0]);
  const columns = (tables: Table[], batch: Examples) =>
    tables.map((table, i) => ({table, weights: rowWeights(batch), mask: masks.get(slots[i])}));
  if (uses.every((step, i) => step.layer === layer && slots[i] < model.inputs.length)) {
    const tablesOf = ({xs}: Examples) => slots.map((slot) => xs[slot]);
    const name = numbered('x', slots[0], model.inputs.length);
    return {layer, name, read: (batch) => columns(tablesOf(batch), batch)};
  }
  const isPerStep = uses.length === 1 && uses[0].layer.getClassName() === 'TimeDistributed';
  return {
    layer,
    name: `the input of '${layer.name}'`,
    isInside: true,
    read: async (batch) => columns(await inputsOf(model, layer, batch, isPerStep), batch),
  };
}

function addColumns(
  estimators: ScaleEstimator[],
  columns: Columns,
  batch: Examples,
  firstRow: number,
) {
  const {table, observed, mask} = columns;
  const {values, shape} = table;
  const width = shape[shape.length - 1];
  while (estimators.length < width) estimators.push(new ScaleEstimator());
  const weights = spread(columns.weights, values.length / width);
  const padding = paddingIn(shape, mask, batch.xs);
  const positionsPerRow = weights.length / shape[0];
  weights.forEach((weight, position) => {
    if (padding?.[position]) return;
    const row = firstRow + Math.floor(position / positionsPerRow);
    for (let k = 0, i = position * width; k < width; k++, i++) {
      if (observed?.values[i] !== 0) estimators[k].add(values[i], row, weight);
    }
  });
}

function warnOfOutliers({layer, name}: Measurement, scales: Scale[], warn: Warn): void {
  const found = scales.flatMap((scale, k) =>
    scale.outliers ? [describeOutliers(`column ${k} of ${name}`, scale, scale.outliers)] : [],
  );
  if (found.length === 0) return;
  const unlisted = found.length - MAX_LISTED_COLUMNS;
  warn(
    found.slice(0, MAX_LISTED_COLUMNS).join(' Also, ') +
      (unlisted > 0 ? ` So it is in ${unlisted} more columns.` : '') +
      ` Such values are left out of the scale of '${layer.name}', but they are trained on, and ` +
      'can spoil the fit. If they are mistakes or stand for "missing", remove or correct them.',
  );
}

async function measure(where: string, measurements: Measurement[], pass: Pass, warn: Warn) {
  if (measurements.length === 0) return;
  const estimators = measurements.map((): ScaleEstimator[] => []);
  let rows = 0;
  for await (const batch of pass()) {
    for (const [i, {read}] of measurements.entries()) {
      for (const columns of await read(batch)) addColumns(estimators[i], columns, batch, rows);
    }
    rows += countRows(batch);
  }
  if (rows === 0) return;
  measurements.forEach((measurement, i) => {
    const {layer} = measurement;
    const heavyTailed = isHeadLayer(layer) && layer.head.heavyTailed;
    const scales = estimators[i].map((estimator) => estimator.result(heavyTailed));
    const empty = scales.findIndex(({weight}) => weight === 0);
    if (empty >= 0) {
      throw new Error(
        `${where}: column ${empty} of ${measurement.name} has no value to learn from. In the ` +
          'training rows it is always missing, padding, or of weight 0.',
      );
    }
    if (!heavyTailed) warnOfOutliers(measurement, scales, warn);
    layer.setStatistics?.(
      scales.map(({mean}) => mean),
      scales.map(({std}) => std),
    );
  });
}

function warnOfLateMasking({steps}: Graph, layer: Standardize, warn: Warn): void {
  const outputs = steps.flatMap((step) => (step.layer === layer ? step.outputs : []));
  const readers = steps.filter(({inputs}) => outputs.includes(inputs[0]));
  if (!readers.some((step) => step.layer.getClassName() === 'Masking')) return;
  warn(
    `'${layer.name}' comes before a masking layer, so it measures and shifts the padding, which ` +
      'is then no longer masked. Put the masking layer first.',
  );
}

/** Gives heads and `standardize` layers that have no statistics those of the training rows. */
export async function measureStatistics(
  where: string,
  model: tfl.LayersModel,
  pass: Pass,
  warn: Warn,
): Promise<void> {
  const graph = graphOf(model);
  const frozen = frozenLayers(model);
  const measurements: Measurement[] = [];
  for (const layer of [
    ...layersOf(model).filter(isHeadLayer),
    ...layersOfKind(model, Standardize),
  ]) {
    if (!(await layer.needsStatistics?.())) continue;
    // On its own, `trainable: false` only states that these layers' statistics are not learned.
    if (frozen.includes(layer) && frozen.length > 1) {
      warn(
        `'${layer.name}' has no statistics, and gets none, because it is in a frozen part of the ` +
          'model. Give them as its options, or unfreeze it.',
      );
    } else if (layer instanceof Standardize) {
      warnOfLateMasking(graph, layer, warn);
      measurements.push(measurementOfInput(model, graph, layer));
    } else if (headLayersOf(model).includes(layer)) {
      measurements.push(measurementOfHead(model, graph, layer));
    } else {
      throw new Error(
        `${where}: the head '${layer.name}' is not an output of the model, so its targets are ` +
          'unknown. Make it the last layer, or give it targetMean and targetScale.',
      );
    }
  }
  const onData = measurements.filter(({isInside}) => !isInside);
  await measure(where, onData, pass, warn);
  // Each of these depends on the statistics of those before it.
  for (const one of measurements) if (one.isInside) await measure(where, [one], pass, warn);
}
