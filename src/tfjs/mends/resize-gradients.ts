// On the cpu backend the nearest-neighbour gradient reads the wrong image of a batch, and the
// bilinear one swaps height and width. tf.js's own backends also ignore `halfPixelCenters` in both.
import * as tf from '@tensorflow/tfjs-core';
import {runKernel} from '../op';
import {mendGradient} from '../registry';

/** Resizing is linear along each axis, and resizing an identity matrix gives that map. */
function resizeGradient(
  kernel: string,
  x: tf.Tensor,
  dy: tf.Tensor,
  attrs: tf.ResizeBilinearAttrs,
) {
  // Each round takes the last axis back to its first size, and moves it to the front.
  const sums = [2, 1].reduce(
    (values, axis) => {
      const [from, to] = [x.shape[axis]!, dy.shape[axis]!];
      const images = tf.reshape(tf.eye(from), [1, from, 1, from]);
      const map = tf.reshape(runKernel(kernel, {images}, {...attrs, size: [to, 1]}), [to, from]);
      return tf.matMul(map, tf.reshape(values, [-1, to]), true, true);
    },
    tf.transpose(dy, [0, 3, 1, 2]),
  );
  const [batch, height, width, channels] = (x as tf.Tensor4D).shape;
  return tf.transpose(tf.reshape(sums, [height, width, batch, channels]), [2, 0, 1, 3]);
}

export function mendResizeGradients(): void {
  for (const kernel of [tf.ResizeNearestNeighbor, tf.ResizeBilinear]) {
    mendGradient<tf.ResizeBilinearAttrs>(kernel, (dy, [x], attrs) => {
      if (tf.getBackend() !== 'cpu' && !attrs.halfPixelCenters) return undefined;
      return {images: () => resizeGradient(kernel, x, dy, attrs)};
    });
  }
}
