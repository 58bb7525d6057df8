import * as tf from '@tensorflow/tfjs-core';
import {mendKernel} from '../registry';

const WRONG = {
  [tf.Conv3DBackpropInputV2]: 'conv3dTranspose and the gradient of conv3d',
  [tf.Conv3DBackpropFilterV2]: 'the gradient of conv3d',
  [tf.MaxPool3DGrad]: 'the gradient of maxPool3d',
};

/** These kernels give wrong values, and the first two also write outside their memory. */
export function refuseWasm3d(): void {
  for (const [kernel, what] of Object.entries(WRONG)) {
    mendKernel(kernel, 'wasm', () => {
      throw new Error(`The wasm backend computes ${what} wrongly. Use another backend.`);
    });
  }
}
