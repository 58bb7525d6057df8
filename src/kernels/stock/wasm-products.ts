import * as tf from '@tensorflow/tfjs-core';
import type {ConvInfo, Shape4D} from '../geometry';
import * as simd from '../simd';
import {replaceKernel} from '../../tfjs/registry';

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

function conv({x, filter, bias}: Record<string, tf.Tensor>, attrs: tf.FusedConv2DAttrs) {
  const [info, slope] = [infoOf(x.shape, filter.shape, attrs), slopeOf(attrs)];
  if (!info || slope === undefined || !simd.takesConv(info, x, filter, bias)) return undefined;
  return simd.convBlock(x, filter, info, {bias, slope, direct: true});
}

function matMul({a, b, bias}: Record<string, tf.Tensor>, attrs: tf._FusedMatMulAttrs) {
  const {transposeA, transposeB} = attrs;
  const options = {transposeA, transposeB, bias, slope: slopeOf(attrs)};
  if (options.slope === undefined || !simd.takesMatMul(a, b, options)) return undefined;
  return simd.matMul(a, b, options);
}

const fits = (dy: tf.Tensor, info: ConvInfo) => tf.util.arraysEqual(dy.shape, info.outShape);

/** Sends the wasm backend's convolutions and matrix products to the SIMD module. */
export function replaceWasmProducts(): void {
  for (const name of [tf.Conv2D, tf.FusedConv2D]) replaceKernel(name, 'wasm', conv);
  for (const name of [tf.BatchMatMul, tf._FusedMatMul]) replaceKernel(name, 'wasm', matMul);
  replaceKernel<tf.Conv2DBackpropInputAttrs>(
    tf.Conv2DBackpropInput,
    'wasm',
    ({dy, filter}, attrs) => {
      const info = infoOf(attrs.inputShape, filter.shape, attrs);
      if (!info || !fits(dy, info) || !simd.takesConv(info, dy, filter)) return undefined;
      return simd.convInputGradient(dy, filter, info);
    },
  );
}
