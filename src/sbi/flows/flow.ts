import {LOG_TWO_PI} from '../../core/math/special';
import type {Rng} from '../../core/random/rng';
import {smoothRelu} from '../network/activations';
import {broadcast, zeros32, type Table32} from '../data/tables';
import {Perceptron, type Tape} from '../network/perceptron';
import {AutoregressiveStep, type StepTape} from './autoregressive';
import {Spline} from './spline';
import {Affine} from './transform';

export type FlowKind = 'spline' | 'maf';

export interface Architecture {
  flow: FlowKind;
  transforms: number;
  hiddenUnits: number;
  bins: number;
  dimensions: number;
  contextWidth: number;
}

/** Training keeps six copies of the weights, so this many take over a gigabyte. */
const MAX_WEIGHTS = 5e7;

/** Refuses a flow that would exhaust memory, before any of it is built. */
export function checkSize(where: string, architecture: Architecture): void {
  const {flow, transforms, hiddenUnits, bins, dimensions, contextWidth} = architecture;
  const perValue = flow === 'spline' ? 3 * bins + 2 : 3;
  const size =
    hiddenUnits * (contextWidth + transforms * (1.5 * hiddenUnits + dimensions * perValue));
  if (size <= MAX_WEIGHTS) return;
  throw new Error(
    `${where}: the flow would have ${Math.round(size / 1e6)} million weights, and the limit is ` +
      `${MAX_WEIGHTS / 1e6} million. Lower hiddenUnits, transforms or bins, or summarise the data.`,
  );
}

interface FlowTape {
  encoder: Tape;
  steps: StepTape[];
}

/**
 * A stack of autoregressive steps from standardised values to standard normal noise, in
 * alternating order. One network turns the context into features for all of them.
 */
export class Flow {
  /** The number of weights. */
  readonly size: number;
  private readonly encoder: Perceptron;
  private readonly steps: AutoregressiveStep[] = [];

  constructor(readonly architecture: Architecture) {
    const {flow, transforms, hiddenUnits, bins, dimensions, contextWidth} = architecture;
    const features = Math.ceil(hiddenUnits / 2);
    const widths = [contextWidth, hiddenUnits, hiddenUnits, features];
    this.encoder = new Perceptron(0, widths, smoothRelu);
    this.size = this.encoder.end;
    const transform = new Affine(flow === 'spline' ? new Spline(bins) : undefined);
    for (let i = 0; i < transforms; i++) {
      const shape = {dimensions, features, hiddenUnits: [hiddenUnits, hiddenUnits]};
      const step = new AutoregressiveStep(this.size, transform, {...shape, reversed: i % 2 === 1});
      this.steps.push(step);
      this.size = step.conditioner.end;
    }
  }

  /** Makes the flow the identity. */
  initialize(weights: Float32Array, rng: Rng): void {
    this.encoder.initialize(weights, rng, 1);
    for (const step of this.steps) step.conditioner.initialize(weights, rng, 0);
  }

  /** `context` has one row, or one for each row of `values`. */
  toNoise(weights: Float32Array, values: Table32, context: Table32, tape?: FlowTape) {
    const features = broadcast(
      this.encoder.forward(weights, context, tape?.encoder),
      values.shape[0],
    );
    const logDeterminant = new Float64Array(values.shape[0]);
    const noise = this.steps.reduce(
      (input, step) => step.forward(weights, input, features, logDeterminant, tape?.steps),
      values,
    );
    return {noise, logDeterminant, features};
  }

  fromNoise(weights: Float32Array, noise: Table32, context: Table32): Table32 {
    const features = broadcast(this.encoder.forward(weights, context), noise.shape[0]);
    return this.steps.reduceRight((output, step) => step.inverse(weights, output, features), noise);
  }

  logProb(weights: Float32Array, values: Table32, context: Table32): Float64Array {
    const {noise, logDeterminant} = this.toNoise(weights, values, context);
    return addNormalDensity(logDeterminant, noise);
  }

  /** Each row's log density and its gradients. That of their sum by the weights goes to `gradient`. */
  differentiate(weights: Float32Array, values: Table32, context: Table32, gradient?: Float32Array) {
    const tape: FlowTape = {encoder: [], steps: []};
    const {noise, logDeterminant, features} = this.toNoise(weights, values, context, tape);
    const byFeatures = zeros32(features.shape[0], features.shape[1]);
    const byValues = this.steps.reduceRight<Table32>(
      (byOutput, step, i) => step.backward(weights, tape.steps[i], byOutput, byFeatures, gradient),
      {...noise, values: noise.values.map((value) => -value)},
    );
    const byContext = this.encoder.backward(weights, tape.encoder, byFeatures, gradient);
    return {logProb: addNormalDensity(logDeterminant, noise), byValues, byContext};
  }
}

function addNormalDensity(
  totals: Float64Array,
  {values, shape: [rows, width]}: Table32,
): Float64Array {
  for (let row = 0, i = 0; row < rows; row++) {
    for (let j = 0; j < width; j++, i++) totals[row] -= 0.5 * (values[i] * values[i] + LOG_TWO_PI);
  }
  return totals;
}
