import * as tfl from '@tensorflow/tfjs-layers';
import type {Layer, Shape} from '../layer-parts';

/** One use of a layer. Values are named by slot, and the model's inputs take the first slots. */
export interface Step {
  layer: Layer;
  inputs: number[];
  outputs: number[];
}

export interface Graph {
  /** In an order in which they can run. */
  steps: Step[];
  outputs: number[];
  /** The shape of each slot. */
  shapes: Shape[];
}

/** A model as a flat list of steps, with nested models opened up. */
export function graphOf(model: tfl.LayersModel): Graph {
  const steps: Step[] = [];
  const shapes = model.inputs.map((input) => input.shape);

  const open = (inner: tfl.LayersModel, feeds: number[]): number[] => {
    const slots = new Map(inner.inputs.map((input, i) => [input, feeds[i]]));
    const slotOf = (tensor: tfl.SymbolicTensor): number => {
      if (!slots.has(tensor)) {
        const layer = tensor.sourceLayer;
        const made = layer.inboundNodes[tensor.nodeIndex].outputTensors;
        const inputs = tensor.inputs.map(slotOf);
        let outputs: number[];
        if (layer instanceof tfl.LayersModel) {
          outputs = open(layer, inputs);
        } else {
          outputs = made.map((output) => shapes.push(output.shape) - 1);
          steps.push({layer, inputs, outputs});
        }
        made.forEach((output, i) => slots.set(output, outputs[i]));
      }
      return slots.get(tensor) as number;
    };
    return inner.outputs.map(slotOf);
  };

  return {outputs: open(model, [...model.inputs.keys()]), steps, shapes};
}

/** The activation that makes this output of `model`, such as 'softmax', looking past reshaping. */
export function outputActivation(model: tfl.LayersModel, output: number): string | undefined {
  const {steps, outputs} = graphOf(model);
  const activationAt = (slot: number): string | undefined => {
    const step = steps.find((candidate) => candidate.outputs.includes(slot));
    if (!step) return undefined;
    if (/^(Reshape|Flatten)$/.test(step.layer.getClassName())) return activationAt(step.inputs[0]);
    return activationOf(step.layer);
  };
  return activationAt(outputs[output]);
}

function activationOf(layer: Layer): string | undefined {
  if (layer instanceof tfl.LayersModel) return outputActivation(layer, 0);
  // A wrapper, such as timeDistributed.
  if ('layer' in layer && layer.layer instanceof tfl.layers.Layer) return activationOf(layer.layer);
  if (layer.getClassName() === 'Softmax') return 'softmax';
  const {activation} = layer.getConfig();
  return typeof activation === 'string' ? activation : undefined;
}
