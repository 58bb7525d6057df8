import * as tf from '@tensorflow/tfjs-core';
import type {Config, Layer} from '../layer-parts';
import {layersOf} from '../model/walk';
import {checkPrecision} from '../precision';
import {isGradientMended, isKernelMended} from '../registry';
import {reportWebGpuErrors} from './webgpu-errors';

const ACCELERATE = 'Call bayes.accelerate() to replace it.';

/** The layers whose gradient tf.js gets wrong: their class names, when that is, and the cure. */
const FAULTS: [RegExp, (backend: string, config: Config) => boolean, string][] = [
  [
    /^MaxPooling[12]D$/,
    (backend) => backend === 'wasm' && !isKernelMended(tf.MaxPoolGrad, backend),
    ACCELERATE,
  ],
  [
    /^AveragePooling[123]D$/,
    (backend, {padding}) =>
      backend !== 'tensorflow' && padding === 'same' && !isGradientMended(tf.AvgPool),
    ACCELERATE,
  ],
  [
    /^(UpSampling2D|Resizing)$/,
    (backend) => backend === 'cpu' && !isGradientMended(tf.ResizeNearestNeighbor),
    ACCELERATE,
  ],
  [
    /^Conv[12]D$/,
    (_, {dilationRate}) =>
      [dilationRate].flat().some((rate) => rate !== 1) && !isGradientMended(tf.Conv2D),
    ACCELERATE,
  ],
  [
    /^(Conv3D|Conv3DTranspose|MaxPooling3D)$/,
    (backend) => backend === 'wasm',
    'Train this model on another backend.',
  ],
];

/** Refuses a model whose gradients the active backend would get wrong. Call it before taking any. */
export function checkGradients(where: string, model: Layer): void {
  checkPrecision(where);
  reportWebGpuErrors();
  const backend = tf.getBackend();
  for (const layer of layersOf(model)) {
    const name = layer.getClassName();
    for (const [names, isWrong, cure] of FAULTS) {
      if (!names.test(name) || !isWrong(backend, layer.getConfig())) continue;
      throw new Error(
        `${where}: on the ${backend} backend, tf.js's gradient of ${name} is wrong. ${cure}`,
      );
    }
  }
}
