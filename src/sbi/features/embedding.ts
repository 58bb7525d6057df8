import * as tf from '@tensorflow/tfjs-core';
import type * as tfl from '@tensorflow/tfjs-layers';
import {checkTrainable} from '../../kernels';
import {layersOf} from '../../tfjs/model/walk';
import type {LearnedContext} from '../flows/fit';
import {fitScales, standardize, type Scale} from '../data/scaler';
import {pickRows, sliceRows, type Table32, type Table64} from '../data/tables';
import {featuresOf, inputShapeOf, predictFeatures, toHost} from './network';

function read(variables: tfl.LayerVariable[]): Float32Array {
  const parts = variables.map((variable) => variable.read().dataSync());
  const values = new Float32Array(parts.reduce((size, part) => size + part.length, 0));
  parts.reduce((at, part) => (values.set(part, at), at + part.length), 0);
  return values;
}

function write(variables: tfl.LayerVariable[], values: Float32Array): void {
  let at = 0;
  for (const variable of variables) {
    const {shape, size} = variable.read();
    tf.tidy(() => void variable.write(tf.tensor(values.slice(at, (at += size)), shape)));
  }
}

/** A LayersModel whose weights are trained as part of the flow's own vector of weights. */
export class Embedding implements LearnedContext {
  readonly width: number;
  readonly initialWeights: Float32Array;
  /** One for each entry of the input's last axis, so that a convolution sees every pixel alike. */
  readonly scales: Scale[];
  private readonly x: Table32;
  /** The weights that gradients do not move, such as batch statistics, at the best epoch. */
  private statistics: Float32Array;

  constructor(
    private readonly model: tfl.LayersModel,
    x: Table64,
    private readonly shape: number[],
  ) {
    if (model.trainableWeights.length > 0) {
      checkTrainable(layersOf(model).map((layer) => layer.getClassName()));
    }
    const channels = inputShapeOf(model, shape).at(-1) ?? 1;
    this.scales = fitScales(
      {values: x.values, shape: [x.values.length / channels, channels]},
      true,
    );
    this.x = standardize(this.scales, x);
    this.width = predictFeatures(model, sliceRows(this.x, 0, 1), shape).shape[1];
    this.initialWeights = read(model.trainableWeights);
    this.statistics = read(model.nonTrainableWeights);
  }

  predict(weights: Float32Array, rows: Int32Array): Table32 {
    write(this.model.trainableWeights, weights);
    return predictFeatures(this.model, pickRows(this.x, rows), this.shape);
  }

  differentiate(
    weights: Float32Array,
    rows: Int32Array,
    gradient: Float32Array,
    byContext: (context: Table32) => Table32,
  ): void {
    const {model} = this;
    if (weights.length === 0) return void byContext(this.predict(weights, rows));
    write(model.trainableWeights, weights);
    const variables = model.trainableWeights.map((weight) => weight.read() as tf.Variable);
    // A linear function of the features with the flow's gradient has the flow's gradient.
    const surrogate = () => {
      const features = featuresOf(model, pickRows(this.x, rows), this.shape, true);
      const slope = tf.tensor2d(byContext(toHost(features)).values, features.shape);
      const gain = tf.sum(tf.mul(features, slope));
      const penalties = model.calculateLosses().map((loss) => tf.mul(loss, -rows.length));
      return tf.addN([gain, ...penalties]) as tf.Scalar;
    };
    tf.tidy(() => {
      const {grads} = tf.variableGrads(surrogate, variables);
      gradient.fill(0);
      let at = 0;
      for (const {name, size} of variables) {
        gradient.set(grads[name]?.dataSync() ?? [], at);
        at += size;
      }
    });
  }

  remember(): void {
    this.statistics = read(this.model.nonTrainableWeights);
  }

  finish(weights: Float32Array): void {
    write(this.model.trainableWeights, weights);
    write(this.model.nonTrainableWeights, this.statistics);
  }
}
