import * as tf from '@tensorflow/tfjs-core';
import * as tfl from '@tensorflow/tfjs-layers';
import {formatShape} from '../../core/data';
import {checkModel} from '../../tfjs/model/check-model';
import {headsOf} from '../../layers/heads/gaussian-head';
import {holding, StochasticLayer} from '../../layers/stochastic';
import {layersOfKind} from '../../tfjs/model/walk';
import {standardize, type Scale} from '../data/scaler';
import {sameShape} from '../data/input';
import {sliceRows, type Table32, type Table64} from '../data/tables';

/** A network as host data, so that a posterior holds no tensor and needs no `dispose`. */
export interface NetworkState {
  modelTopology: object;
  weightSpecs: tf.io.WeightsManifestEntry[];
  weightData: Uint8Array;
  /** An embedding reads x standardised by these. A summary reads it in users' units. */
  scales?: Scale[];
}

const BATCH = 64;

/** Checks that `model` maps one x to one tensor. */
export function checkNetwork(where: string, name: string, model: unknown, shape: number[]) {
  const network = checkModel(`${where} (${name})`, model);
  if (network.inputs.length !== 1 || network.outputs.length !== 1) {
    throw new Error(`${where}: the ${name} must have one input and one output.`);
  }
  const takes = network.inputs[0].shape.slice(1);
  const fits = (size: number | null, i: number) => size === null || size === shape[i];
  if (!sameShape(takes, shape) && !(takes.length === shape.length && takes.every(fits))) {
    throw new Error(
      `${where}: the ${name} takes inputs of shape ${formatShape(takes)}, but each x has shape ` +
        `${formatShape(shape)}. Give it that inputShape.`,
    );
  }
  return network;
}

/** The shape in which `model` takes an x of shape `shape`. */
export function inputShapeOf(model: tfl.LayersModel, shape: number[]): number[] {
  return model.inputs[0].shape.slice(1).map((size, i) => size ?? shape[i]);
}

/** A row of features for each row of `x`. Of a Gaussian head's output, only the means are kept. */
export function featuresOf(model: tfl.LayersModel, x: Table32, shape: number[], training: boolean) {
  const input = tf.tensor(x.values, [x.shape[0], ...inputShapeOf(model, shape)]);
  const stochastic = training ? [] : layersOfKind(model, StochasticLayer);
  const run = () => model.apply(input, training ? {training} : {}) as tf.Tensor;
  const output = holding(stochastic, () => 'mean', run);
  const rows = tf.reshape<tf.Rank.R2>(output, [x.shape[0], -1]);
  const [head] = headsOf(model);
  return head ? tf.slice(rows, [0, 0], [x.shape[0], head.dimensions]) : rows;
}

export function toHost(tensor: tf.Tensor2D): Table32 {
  return {values: tensor.dataSync() as Float32Array, shape: tensor.shape};
}

/** The features without noise, in inference mode. */
export function predictFeatures(model: tfl.LayersModel, x: Table32, shape: number[]): Table32 {
  const tensor = tf.tidy(() => featuresOf(model, x, shape, false));
  const features = toHost(tensor);
  tensor.dispose();
  return features;
}

export async function freeze(model: tfl.LayersModel, scales?: Scale[]): Promise<NetworkState> {
  let state!: NetworkState;
  await model.save({
    async save(artifacts) {
      const {modelTopology, weightSpecs = [], weightData} = artifacts;
      const bytes = new Uint8Array(tf.io.CompositeArrayBuffer.join(weightData));
      state = {modelTopology: modelTopology as object, weightSpecs, weightData: bytes, scales};
      return {modelArtifactsInfo: tf.io.getModelArtifactsInfoForJSON(artifacts)};
    },
  });
  return state;
}

/** Builds the network, runs it on each row of `x`, and disposes of it. */
export async function applyFrozen(
  {modelTopology, weightSpecs, weightData, scales}: NetworkState,
  x: Table64,
  shape: number[],
  afterBatch?: (done: number) => Promise<void>,
): Promise<Table64> {
  const artifacts = {modelTopology, weightSpecs, weightData: weightData.slice().buffer};
  const model = await tfl.loadLayersModel(tf.io.fromMemory(artifacts));
  try {
    let values: Float64Array | undefined;
    for (let start = 0; start < x.shape[0]; start += BATCH) {
      const raw = sliceRows(x, start, start + BATCH);
      const batch = scales
        ? standardize(scales, raw)
        : {...raw, values: Float32Array.from(raw.values)};
      const features = predictFeatures(model, batch, shape);
      values ??= new Float64Array(x.shape[0] * features.shape[1]);
      values.set(features.values, start * features.shape[1]);
      await afterBatch?.(start + raw.shape[0]);
    }
    return {values: values!, shape: [x.shape[0], values!.length / x.shape[0]]};
  } finally {
    model.dispose();
  }
}
