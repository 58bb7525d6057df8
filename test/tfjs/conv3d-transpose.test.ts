import * as tf from '@tensorflow/tfjs';
import {onEachBackend} from '../support/backends';
import {expectClose} from '../support/close';

onEachBackend(() => {
  test.each([
    ['valid', [1, 1, 1], [2, 3, 3, 4, 2]],
    ['same', [2, 1, 2], [2, 4, 2, 4, 2]],
  ])('conv3dTranspose has gradients, with padding %s and strides %j', (pad, strides, shape) => {
    const draw = (size, seed) => tf.randomNormal(size, 0, 1, 'float32', seed);
    const sizes = [
      [2, 2, 2, 2, 3],
      [2, 2, 3, 2, 3],
    ];
    const [point, directions] = [1, 3].map((seed) => sizes.map((size, i) => draw(size, seed + i)));
    const f = (x, kernel) =>
      tf.conv3dTranspose(x, kernel, shape, strides, pad).mul(draw(shape, 5)).sum();
    // f is linear in each argument, so its slope in a direction is its value there.
    const slopes = tf
      .grads(f)(point)
      .map((gradient, i) => gradient.mul(directions[i]).sum().arraySync());
    expectClose(
      slopes,
      directions.map((direction, i) => f(...point.with(i, direction)).arraySync()),
    );
  });
});
