import * as tf from '@tensorflow/tfjs-core';
import {runKernel} from '../op';

/** tf.js has no gradient for `conv3dTranspose`. It is that of `conv3d`, with the two sides swapped. */
export function addConv3dTransposeGradient(): void {
  if (tf.getGradient(tf.Conv3DBackpropInputV2)) return;
  tf.registerGradient({
    kernelName: tf.Conv3DBackpropInputV2,
    inputsToSave: ['dy', 'filter'],
    gradFunc(upstream, [dy, filter], {strides, pad}) {
      const x = upstream as tf.Tensor;
      const attrs = {strides, pad, filterShape: filter.shape};
      return {
        dy: () =>
          runKernel(
            tf.Conv3D,
            {x, filter},
            {strides, pad, dataFormat: 'NDHWC', dilations: [1, 1, 1]},
          ),
        filter: () => runKernel(tf.Conv3DBackpropFilterV2, {x, dy}, attrs),
      };
    },
  });
}
