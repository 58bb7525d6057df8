import {smoothRelu} from '../network/activations';
import {addColumns, sideBySide, zeros32, type Table32} from '../data/tables';
import {Perceptron, type Tape} from '../network/perceptron';
import type {Transform} from './transform';

/** Far beyond any density, and far from overflowing float32 in the next conditioner. */
const LIMIT = 1e9;

const clamp = (value: number) => Math.max(-LIMIT, Math.min(LIMIT, value));

interface StepShape {
  dimensions: number;
  features: number;
  hiddenUnits: readonly number[];
  reversed: boolean;
}

/** What a step's forward pass keeps for its backward pass. */
export interface StepTape {
  network: Tape;
  input: Table32;
  parameters: Table32;
}

/**
 * One step of a flow. Each variable is transformed with parameters that depend on the variables
 * before it and on the context's features, through a masked network (MADE, Germain et al. 2015).
 */
export class AutoregressiveStep {
  readonly conditioner: Perceptron;
  /** The variables, from the first in the autoregressive order to the last. */
  private readonly order: number[];

  constructor(
    start: number,
    private readonly transform: Transform,
    {dimensions, features, hiddenUnits, reversed}: StepShape,
  ) {
    this.order = Array.from({length: dimensions}, (_, i) => (reversed ? dimensions - 1 - i : i));
    const widths = [dimensions + features, ...hiddenUnits, dimensions * transform.size];
    // A unit's degree is the number of variables that it may depend on.
    const degree = (layer: number, unit: number): number => {
      if (layer === 0) return unit < dimensions ? this.order[unit] + 1 : 0;
      if (layer === widths.length - 1) return this.order[Math.floor(unit / transform.size)];
      return Math.floor((unit * dimensions) / widths[layer]);
    };
    const connected = (layer: number, input: number, unit: number) =>
      degree(layer, input) <= degree(layer + 1, unit);
    this.conditioner = new Perceptron(start, widths, smoothRelu, connected);
  }

  /** Maps towards the noise, and adds ln |det J| to each row's `logDeterminant`. */
  forward(
    weights: Float32Array,
    input: Table32,
    features: Table32,
    logDeterminant: Float64Array,
    tapes?: StepTape[],
  ): Table32 {
    const {transform} = this;
    const network = tapes && [];
    const parameters = this.conditioner.forward(weights, sideBySide(input, features), network);
    const output = zeros32(input.shape[0], input.shape[1]);
    for (let row = 0, i = 0; row < input.shape[0]; row++) {
      for (let j = 0; j < input.shape[1]; j++, i++) {
        const y = transform.forward(input.values[i], parameters.values, i * transform.size);
        output.values[i] = clamp(y);
        logDeterminant[row] += transform.logSlope;
      }
    }
    if (network) tapes.push({network, input, parameters});
    return output;
  }

  /** Maps from the noise, one variable at a time. */
  inverse(weights: Float32Array, output: Table32, features: Table32): Table32 {
    const {transform} = this;
    const input = zeros32(output.shape[0], output.shape[1]);
    for (const variable of this.order) {
      const parameters = this.conditioner.forward(weights, sideBySide(input, features)).values;
      for (let i = variable; i < input.values.length; i += input.shape[1]) {
        input.values[i] = clamp(
          transform.inverse(output.values[i], parameters, i * transform.size),
        );
      }
    }
    return input;
  }

  /** Returns the input's gradient, ln |det J| included, and adds the features' to `byFeatures`. */
  backward(
    weights: Float32Array,
    {network, input, parameters}: StepTape,
    byOutput: Table32,
    byFeatures: Table32,
    gradient?: Float32Array,
  ): Table32 {
    const {transform} = this;
    const byInput = zeros32(input.shape[0], input.shape[1]);
    const byParameters = zeros32(input.shape[0], parameters.shape[1]);
    for (let i = 0; i < input.values.length; i++) {
      byInput.values[i] = transform.backward(
        input.values[i],
        parameters.values,
        i * transform.size,
        byOutput.values[i],
        byParameters.values,
      );
    }
    const byBoth = this.conditioner.backward(weights, network, byParameters, gradient);
    addColumns(byInput, byBoth, 0);
    addColumns(byFeatures, byBoth, input.shape[1]);
    return byInput;
  }
}
