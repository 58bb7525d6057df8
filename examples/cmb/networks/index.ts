import * as tf from '@tensorflow/tfjs';
import * as bayes from 'tfjs-bayes';
import {PRIOR} from '../sky/cosmology';
import {cosineBanks, startAsCosines} from './cosine-banks';
import {LogPower} from './log-power';
import {linearMaps, posterior, type LinearMaps} from './methods';
import type {NetworkOptions} from './options';

type Layer = tf.layers.Layer;
type Architecture = (maps: LinearMaps, renorm: () => Layer, size: number) => Layer[];

/** 400 epochs of 35,000 maps, in batches of 32. */
const PAPER_STEPS = 437_500;

/** The first share of a run on cut-outs, in which each batch is normalized by its own statistics. */
const NORMALIZED_SHARE = 0.3;

const leakyRelu = () => tf.layers.leakyReLU({alpha: 0.2});
const maxPool = (strides: number) => tf.layers.maxPooling2d({poolSize: 2, strides});

/** Ioffe's (2017) schedule, which the authors' code uses, scaled to the length of the run. */
function paperRenorm(steps: number): Layer {
  const at = (paperStep: number) => Math.floor((paperStep * steps) / PAPER_STEPS);
  const schedule = {start: at(5_000), rMaxAt: at(40_000), dMaxAt: at(25_000)};
  return bayes.layers.batchRenorm({rMax: 3, dMax: 5, schedule});
}

/**
 * Plain batch normalization, and then fixed statistics. In between, renormalization's gradient would
 * miss the shifts of each channel's mean, which are what a head on those means reads.
 */
function frozenRenorm(steps: number): Layer {
  const at = Math.ceil(NORMALIZED_SHARE * steps);
  const schedule = {start: at, rMaxAt: at, dMaxAt: at, freezeAt: at};
  return bayes.layers.batchRenorm({momentum: 0.95, schedule});
}

const vgg: Architecture = (maps, renorm) =>
  [16, 16, 32, 32, 32].flatMap((filters, block, blocks) => {
    const conv = () => maps.conv({filters, kernelSize: 3, padding: 'same'});
    const first = [...conv(), renorm(), leakyRelu()];
    const second = block < blocks.length - 1 ? [...conv(), renorm()] : conv();
    return [...first, ...second, leakyRelu(), maxPool(2)];
  });

const alexnet: Architecture = (maps) => {
  const conv = (kernelSize: number) => [
    ...maps.conv({filters: 32, kernelSize, padding: 'same'}),
    leakyRelu(),
  ];
  return [conv(11), maxPool(4), conv(5), maxPool(2), [3, 3, 3].map(conv), maxPool(2), conv(1)].flat(
    2,
  );
};

/** A Gaussian field's information is all in its power, so this learns which bands to measure. */
const filterbank: Architecture = (maps, renorm) => [
  ...maps.conv({filters: 48, kernelSize: 15, strides: 6, padding: 'valid', useBias: false}),
  new LogPower(),
  renorm(),
  ...maps.dense({units: 64, activation: 'swish'}),
  ...maps.dense({units: 64, activation: 'swish'}),
];

/** Filters of 32 taps begin to resolve the acoustic peaks. They start as cosines, and are trained. */
const separable: Architecture = (maps, _, size) => [
  ...cosineBanks(maps.conv, size, {taps: 32, padding: 'valid'}),
  ...[128, 64].flatMap((units) => maps.dense({units, activation: 'swish'})),
];

/**
 * Filters of 64 taps resolve the peaks, and padding lets the map's edges count. The filters stay fixed, so
 * a step costs one pass through them.
 */
const spectrogram: Architecture = (maps, _, size) => [
  ...cosineBanks((shape) => [tf.layers.conv2d({...shape, trainable: false})], size, {
    taps: 64,
    padding: 'same',
  }),
  ...[64, 64, 64].flatMap((units) => maps.dense({units, activation: 'swish'})),
];

const ARCHITECTURES = {filterbank, separable, spectrogram, vgg, alexnet};

/**
 * An uncompiled network from `[size, size, 1]` maps to a Gaussian over the three targets.
 * VGG and AlexNet are those of Hortúa et al. (2019), Fig. 3.
 */
export function buildNetwork(options: NetworkOptions): tf.Sequential {
  const {network, size, seed, cutOuts, variant, steps = PAPER_STEPS} = options;
  const rng = new bayes.Rng(seed, 'network');
  const renorm = () => (cutOuts && variant !== 'paperRenorm' ? frozenRenorm : paperRenorm)(steps);
  const body = ARCHITECTURES[network](linearMaps(options, rng), renorm, size).filter(
    (layer) => variant !== 'noRenorm' || layer.getClassName() !== 'BayesBatchRenorm',
  );
  const model = tf.sequential({
    layers: [tf.layers.inputLayer({inputShape: [size, size, 1]}), ...body],
  });
  if (network === 'separable' || network === 'spectrogram') startAsCosines(model);
  if (model.outputs[0].rank > 2) {
    model.add(cutOuts ? tf.layers.globalAveragePooling2d({}) : tf.layers.flatten());
  }
  // The targets are uniform on [−1, 1]. Saying so spares a pass over the maps to measure them.
  const targets = {dimensions: PRIOR.length, targetMean: 0, targetScale: 1 / Math.sqrt(3)};
  const kernelInitializer = cutOuts ? 'zeros' : undefined;
  const random = variant === 'randomHead' && {
    estimator: 'flipout' as const,
    ...posterior(options, rng),
  };
  model.add(
    bayes.layers.gaussianHead({...targets, ...random, kernelInitializer, seed: rng.seed()}),
  );
  bayes.setKlScale(model, {beta: 1}); // The paper trains on the plain ELBO.
  return model;
}
