import * as tf from '@tensorflow/tfjs-core';
import type {ConvInfo} from './geometry';

// Gradients of per-channel windows, as loops on the host. They serve the wasm backend alone, whose
// tensors are in host memory already.

/** Calls `visit` for every tap of every window that falls inside the image, window by window. */
function forEachTap(info: ConvInfo, visit: (input: number, output: number, tap: number) => void) {
  const {inHeight, inWidth, outHeight, outWidth, filterHeight, filterWidth, padInfo} = info;
  for (let output = 0; output < info.batchSize * outHeight * outWidth; output++) {
    const line = Math.floor(output / outWidth);
    const image = Math.floor(line / outHeight);
    const top = (line % outHeight) * info.strideHeight - padInfo.top;
    const left = (output % outWidth) * info.strideWidth - padInfo.left;
    for (let i = 0; i < filterHeight; i++) {
      const row = top + i * info.dilationHeight;
      if (row < 0 || row >= inHeight) continue;
      for (let j = 0; j < filterWidth; j++) {
        const column = left + j * info.dilationWidth;
        if (column < 0 || column >= inWidth) continue;
        visit((image * inHeight + row) * inWidth + column, output, i * filterWidth + j);
      }
    }
  }
}

/** Each window's `dy` goes to its first maximum. */
export function maxPoolGradient(x: tf.Tensor, dy: tf.Tensor, info: ConvInfo): tf.Tensor {
  const [values, channels] = [x.dataSync(), info.inChannels];
  const winners = new Int32Array(dy.size).fill(-1);
  forEachTap(info, (input, output) => {
    for (let c = 0; c < channels; c++) {
      const [from, to] = [input * channels + c, output * channels + c];
      if (winners[to] < 0 || values[from] > values[winners[to]]) winners[to] = from;
    }
  });
  const dx = new Float32Array(x.size);
  dy.dataSync().forEach((value, to) => (dx[winners[to]] += value));
  return tf.tensor(dx, x.shape);
}

export function depthwiseInputGradient(dy: tf.Tensor, kernel: tf.Tensor, info: ConvInfo) {
  const [dys, weights] = [dy.dataSync(), kernel.dataSync()];
  const {inChannels, outChannels} = info;
  const multiplier = outChannels / inChannels;
  const dx = new Float32Array(tf.util.sizeFromShape(info.inShape));
  forEachTap(info, (input, output, tap) => {
    for (let c = 0; c < outChannels; c++) {
      dx[input * inChannels + Math.floor(c / multiplier)] +=
        dys[output * outChannels + c] * weights[tap * outChannels + c];
    }
  });
  return tf.tensor(dx, info.inShape);
}

export function depthwiseKernelGradient(x: tf.Tensor, dy: tf.Tensor, info: ConvInfo) {
  const [values, dys] = [x.dataSync(), dy.dataSync()];
  const {inChannels, outChannels} = info;
  const multiplier = outChannels / inChannels;
  const sums = new Float64Array(tf.util.sizeFromShape(info.filterShape));
  forEachTap(info, (input, output, tap) => {
    for (let c = 0; c < outChannels; c++) {
      sums[tap * outChannels + c] +=
        dys[output * outChannels + c] * values[input * inChannels + Math.floor(c / multiplier)];
    }
  });
  return tf.tensor(new Float32Array(sums), info.filterShape);
}
