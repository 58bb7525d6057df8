// tf.js refuses to differentiate a dilated convolution, both in the op and in its conv2d layer.
import * as tf from '@tensorflow/tfjs-core';
import type * as tfl from '@tensorflow/tfjs-layers';
import {dilatedInputGradient, dilatedKernelGradient} from '../conv/gradients';
import {MENDED, mendGradient} from '../registry';

const {computeConv2DInfo, tupleValuesAreOne} = tf.backend_util;

/** The protected members of tf.js's conv2d layer. */
interface ConvLayer {
  kernel: tfl.LayerVariable;
  bias: tfl.LayerVariable | null;
  activation: {apply(x: tf.Tensor): tf.Tensor};
  strides: [number, number];
  dilationRate: number | [number, number];
  padding: 'same' | 'valid';
  dataFormat: string;
  call(inputs: tf.Tensor | tf.Tensor[], kwargs: object): tf.Tensor;
}

/** The layer runs the fused op, whose gradient is a closure that no registry can replace. */
function unfuseLayer(): void {
  const [Conv2D] = tf.serialization.SerializationMap.getMap().classNameMap.Conv2D ?? [];
  const prototype: ConvLayer | undefined = Conv2D?.prototype;
  if (!prototype || MENDED in prototype) return;
  const behind = prototype.call;
  function call(this: ConvLayer, inputs: tf.Tensor | tf.Tensor[], kwargs: object): tf.Tensor {
    const {kernel, bias, strides, padding, dilationRate} = this;
    const dilated = !tupleValuesAreOne(dilationRate) && this.dataFormat === 'channelsLast';
    if (!dilated || !tf.engine().isTapeOn()) return behind.call(this, inputs, kwargs);
    return tf.tidy(() => {
      const [x, filter] = [[inputs].flat()[0], kernel.read()] as tf.Tensor4D[];
      const y = tf.conv2d(x, filter, strides, padding, 'NHWC', dilationRate);
      return this.activation.apply(bias ? tf.add(y, bias.read()) : y);
    });
  }
  Object.assign(prototype, {call, [MENDED]: true});
}

export function mendDilatedConv(): void {
  unfuseLayer();
  mendGradient<tf.Conv2DAttrs>(tf.Conv2D, (dy, saved, attrs) => {
    const {strides, dilations, pad, dataFormat, dimRoundingMode: rounding} = attrs;
    if (tupleValuesAreOne(dilations) || dataFormat !== 'NHWC') return undefined;
    const [x, kernel] = saved as tf.Tensor4D[];
    const info = computeConv2DInfo(x.shape, kernel.shape, strides, dilations, pad, rounding);
    return {
      x: () => dilatedInputGradient(dy as tf.Tensor4D, kernel, info),
      filter: () => dilatedKernelGradient(x, dy as tf.Tensor4D, info),
    };
  });
}
