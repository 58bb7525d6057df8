import * as tf from '@tensorflow/tfjs-core';
import type {Config, Layer} from '../layer-parts';
import {layersOf} from '../model/walk';
import {checkPrecision} from '../precision';
import {isGradientMended, isKernelMended, restoreGradients} from '../registry';
import {reportWebGpuErrors} from './webgpu-errors';

type Condition = (backend: string, config: Config) => boolean;

/** The class names of the layers whose gradient tf.js gets wrong, and when it does. */
const FAULTS: [RegExp, Condition][] = [
  [/^(MaxPooling[123]D|Conv3D|Conv3DTranspose)$/, (backend) => backend === 'wasm'],
  [
    /^AveragePooling[123]D$/,
    (backend, {padding}) => backend !== 'tensorflow' && padding === 'same',
  ],
  [/^(UpSampling2D|Resizing)$/, (backend) => backend === 'cpu'],
  [/^Conv[12]D$/, (_, {dilationRate}) => [dilationRate].flat().some((rate) => rate !== 1)],
];

/** Kernels are mended only for the backends that were imported when `accelerate()` ran. */
const isMended = (backend: string) =>
  isGradientMended(tf.AvgPool) && (backend !== 'wasm' || isKernelMended(tf.MaxPoolGrad, backend));

/** Refuses a model whose gradients the active backend would get wrong. Call it before taking any. */
export function checkGradients(where: string, model: Layer): void {
  checkPrecision(where);
  reportWebGpuErrors();
  if (!isGradientMended(tf.AvgPool)) restoreGradients();
  const backend = tf.getBackend();
  if (isMended(backend)) return;
  for (const layer of layersOf(model)) {
    const name = layer.getClassName();
    if (FAULTS.some(([names, when]) => names.test(name) && when(backend, layer.getConfig()))) {
      throw new Error(
        `${where}: on the ${backend} backend, tf.js's gradient of ${name} is wrong. ` +
          'Call bayes.accelerate() to replace it.',
      );
    }
  }
}
