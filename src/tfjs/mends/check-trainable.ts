import * as tf from '@tensorflow/tfjs-core';
import {checkPrecision} from '../precision';
import {isKernelMended} from '../registry';

/** Refuses to train stock layers whose gradient on the active backend would be silently wrong. */
export function checkTrainable(layerClassNames: Iterable<string>): void {
  checkPrecision('tfjs-bayes');
  if (tf.getBackend() !== 'wasm') return;
  for (const name of layerClassNames) {
    if (/^(MaxPooling[123]D|Conv3D)$/.test(name) && !isKernelMended(tf.MaxPoolGrad, 'wasm')) {
      throw new Error(
        `The wasm backend's gradient of ${name} is wrong. Call bayes.accelerate() to replace it.`,
      );
    }
  }
}
