import * as tf from '@tensorflow/tfjs-core';
import {dilatedInputGradient, dilatedKernelGradient} from '../conv/gradients';
import {mendGradient} from '../registry';

/** tf.js refuses to differentiate a dilated convolution. */
export function mendDilatedConv(): void {
  mendGradient<tf.Conv2DAttrs>(tf.Conv2D, (dy, saved, attrs) => {
    const {strides, dilations, pad, dataFormat, dimRoundingMode: rounding} = attrs;
    if (tf.backend_util.tupleValuesAreOne(dilations) || dataFormat !== 'NHWC') return undefined;
    const [x, kernel] = saved as tf.Tensor4D[];
    const {computeConv2DInfo} = tf.backend_util;
    const info = computeConv2DInfo(x.shape, kernel.shape, strides, dilations, pad, rounding);
    return {
      x: () => dilatedInputGradient(dy as tf.Tensor4D, kernel, info),
      filter: () => dilatedKernelGradient(x, dy as tf.Tensor4D, info),
    };
  });
}
