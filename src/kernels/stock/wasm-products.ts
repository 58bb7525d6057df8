import * as tf from '@tensorflow/tfjs-core';
import type {ConvInfo, Shape4D} from '../../tfjs/conv/geometry';
import * as simd from '../simd';

type ConvAttrs = Omit<tf.Conv2DAttrs, 'dilations'> & Partial<tf.Conv2DAttrs>;

function infoOf(input: number[], kernel: number[], attrs: ConvAttrs): ConvInfo | undefined {
  const {strides, dilations = 1, pad, dimRoundingMode, dataFormat} = attrs;
  if (dataFormat !== 'NHWC') return undefined;
  const shapes = [input, kernel] as [Shape4D, Shape4D];
  return tf.backend_util.computeConv2DInfo(...shapes, strides, dilations, pad, dimRoundingMode);
}

/** The leaky ReLU slope that stands for a fused activation, if one does. */
function slopeOf(attrs: {activation?: string; leakyreluAlpha?: number}): number | undefined {
  const slopes: Record<string, number | undefined> = {
    linear: 1,
    relu: 0,
    leakyrelu: attrs.leakyreluAlpha,
  };
  return slopes[attrs.activation ?? 'linear'];
}

export function conv({x, filter, bias}: Record<string, tf.Tensor>, attrs: tf.FusedConv2DAttrs) {
  const [info, slope] = [infoOf(x.shape, filter.shape, attrs), slopeOf(attrs)];
  if (!info || slope === undefined || !simd.takesConv(info, x, filter, bias)) return undefined;
  return simd.convBlock(x, filter, info, {bias, slope, direct: true});
}

export function matMul({a, b, bias}: Record<string, tf.Tensor>, attrs: tf._FusedMatMulAttrs) {
  const {transposeA, transposeB} = attrs;
  const options = {transposeA, transposeB, bias, slope: slopeOf(attrs)};
  if (options.slope === undefined || !simd.takesMatMul(a, b, options)) return undefined;
  return simd.matMul(a, b, options);
}

const fits = (dy: tf.Tensor, info: ConvInfo) => tf.util.arraysEqual(dy.shape, info.outShape);

export function convInputGradient(
  {dy, filter}: Record<string, tf.Tensor>,
  attrs: tf.Conv2DBackpropInputAttrs,
) {
  const info = infoOf(attrs.inputShape, filter.shape, attrs);
  if (!info || !fits(dy, info) || !simd.takesConv(info, dy, filter)) return undefined;
  return simd.convInputGradient(dy, filter, info);
}

export function convKernelGradient(
  {x, dy}: Record<string, tf.Tensor>,
  attrs: tf.Conv2DBackpropFilterAttrs,
) {
  const info = infoOf(x.shape, attrs.filterShape, attrs);
  if (!info || !fits(dy, info) || !simd.takesConv(info, x, dy)) return undefined;
  return simd.convKernelGradient(x, dy, info);
}
