import * as tf from '@tensorflow/tfjs';
import * as bayes from 'tfjs-bayes';
import {DEFAULT_RATE, type NetworkOptions} from './options';

type Layer = tf.layers.Layer;

export interface ConvShape {
  filters: number;
  kernelSize: number | [number, number];
  padding: 'same' | 'valid';
  strides?: number | [number, number];
  useBias?: boolean;
}

interface DenseShape {
  units: number;
  activation: 'swish';
}

/** A method's layers for one linear map. Dropout takes two: the map, then its mask. */
export interface LinearMaps {
  conv(shape: ConvShape): Layer[];
  dense(shape: DenseShape): Layer[];
}

/** The options of a layer with Gaussian weights. */
export function posterior(options: NetworkOptions, rng: bayes.Rng) {
  const {rhoL2, initialRho = -9, variant} = options;
  return {
    rhoInitializer: tf.initializers.randomNormal({
      mean: initialRho,
      stddev: 0.01,
      seed: rng.seed(),
    }),
    rhoRegularizer: rhoL2 ? tf.regularizers.l2({l2: rhoL2}) : undefined,
    prior: {trainable: variant !== 'fixedPrior'},
  };
}

/** The layers of a method, with the paper's initial values, priors and penalties (Sec. V). */
export function linearMaps(options: NetworkOptions, rng: bayes.Rng): LinearMaps {
  const {method, rate = DEFAULT_RATE} = options;
  const initializer = options.cutOuts ? 'heNormal' : 'glorotNormal';
  const initial = () => ({kernelInitializer: tf.initializers[initializer]({seed: rng.seed()})});
  const decayed = () => ({
    ...initial(),
    kernelRegularizer: tf.regularizers.l2({l2: 1e-3}),
    biasRegularizer: tf.regularizers.l2({l2: 1e-4}),
  });
  const gaussian = () => ({
    ...initial(),
    ...posterior(options, rng),
    randomBias: false,
    seed: rng.seed(),
  });
  const dropping = () => ({rate, seed: rng.seed()});

  const {layers} = bayes;
  // At a rate of 0 this is a plain convolution, which the engine runs faster than tf.js's own layer.
  const quietConv = (shape: ConvShape) =>
    options.cutOuts
      ? layers.dropConnectConv2d({...shape, ...decayed(), rate: 0})
      : tf.layers.conv2d({...shape, ...decayed()});
  const methods: Record<typeof method, LinearMaps> = {
    flipout: {
      conv: (shape) => [layers.flipoutConv2d({...shape, ...gaussian()})],
      dense: (shape) => [layers.flipoutDense({...shape, ...gaussian()})],
    },
    reparam: {
      conv: (shape) => [layers.reparamConv2d({...shape, ...gaussian()})],
      dense: (shape) => [layers.reparamDense({...shape, ...gaussian()})],
    },
    dropout: {
      conv: (shape) => [quietConv(shape), layers.mcDropout(dropping())],
      dense: (shape) => [tf.layers.dense({...shape, ...decayed()}), layers.mcDropout(dropping())],
    },
    dropConnect: {
      conv: (shape) => [layers.dropConnectConv2d({...shape, ...decayed(), ...dropping()})],
      dense: (shape) => [layers.dropConnectDense({...shape, ...decayed(), ...dropping()})],
    },
    plain: {
      conv: (shape) => [tf.layers.conv2d({...shape, ...initial()})],
      dense: (shape) => [tf.layers.dense({...shape, ...initial()})],
    },
  };
  return methods[method];
}
