import * as make from '../layers/factories';
import type {WeightPrior} from '../layers/weights/prior';
import {kindOf, type Layer, type Shape} from '../tfjs/layer-parts';
import type {Edits} from './rebuild';
import {isDropout, isLinear} from './structure';

export const METHODS = ['flipout', 'reparam', 'dropConnect', 'dropout'] as const;
export type Method = (typeof METHODS)[number];

const DEFAULT_RATE = 0.1;

type Factories = Record<string, (args: never) => Layer>;

/** By method, then by the stock layer's class. */
const FACTORIES: Record<Exclude<Method, 'dropout'>, Factories> = {
  flipout: {Dense: make.flipoutDense, Conv1D: make.flipoutConv1d, Conv2D: make.flipoutConv2d},
  reparam: {Dense: make.reparamDense, Conv1D: make.reparamConv1d, Conv2D: make.reparamConv2d},
  dropConnect: {
    Dense: make.dropConnectDense,
    Conv1D: make.dropConnectConv1d,
    Conv2D: make.dropConnectConv2d,
  },
};

interface Conversion {
  method: Method;
  chosen: Set<Layer>;
  /** The names in the model, which an inserted layer must not take. */
  names: Set<string>;
  prior?: WeightPrior;
  rate?: number;
  nextSeed(): number | undefined;
}

function dropoutEdits({chosen, names, rate, nextSeed}: Conversion): Edits {
  return {
    replace(layer) {
      if (!chosen.has(layer) || !isDropout(layer)) return undefined;
      const config = layer.getConfig();
      const noiseShape = kindOf(layer) === 'Dropout' ? config.noiseShape : [null, 1, null];
      const own = {rate: rate ?? (config.rate as number), noiseShape: noiseShape as Shape};
      return make.mcDropout({...config, ...own, seed: nextSeed()});
    },
    precede(layer, input) {
      if (!chosen.has(layer) || !isLinear(layer)) return undefined;
      let name = `${layer.name}_dropout`;
      while (names.has(name)) name += '_';
      names.add(name);
      return make.mcDropout({...input, name, rate: rate ?? DEFAULT_RATE, seed: nextSeed()});
    },
  };
}

/** What `method` changes in a model. */
export function editsOf(conversion: Conversion): Edits {
  const {method, chosen, prior, rate = DEFAULT_RATE, nextSeed} = conversion;
  if (method === 'dropout') return dropoutEdits(conversion);
  return {
    replace(layer) {
      if (!chosen.has(layer)) return undefined;
      return FACTORIES[method][kindOf(layer)]({
        ...layer.getConfig(),
        ...(method === 'dropConnect' ? {rate} : {prior}),
        // The trained weights are written over whatever these would draw.
        kernelInitializer: 'zeros',
        biasInitializer: 'zeros',
        seed: nextSeed(),
      } as never);
    },
    precede: () => undefined,
  };
}
