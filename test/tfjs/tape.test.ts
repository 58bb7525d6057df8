import * as tf from '@tensorflow/tfjs';
import {conv2d, dense} from '../../src/kernels';
import {tapeDepth} from '../../src/tfjs/tape';
import {expectTrueGradients, normals} from '../kernels/support';
import {onWasm} from '../support/backends';

onWasm();

test('tapeDepth counts the gradients that are being taken', () => {
  const depths = [tapeDepth()];
  const note = (x) => (depths.push(tapeDepth()), tf.square(x));
  tf.grad((x) => tf.grad(note)(note(x)))(tf.scalar(1));
  expect(depths).toEqual([0, 1, 2]);
});

const SAME = {strides: [1, 1], dilations: [1, 1], padding: 'same'};

test.each([
  ['ReLU', (x, w) => tf.relu(tf.add(tf.mul(x, w), 20)), [3], [3]],
  ['a dense product', (x, w) => dense(x, w), [4, 3], [3, 2]],
  ['a convolution', (x, w) => conv2d(x, w, SAME), [1, 4, 4, 2], [3, 3, 2, 2]],
])('a penalty on the gradient through %s has its true gradient', (_, f, ...shapes) => {
  const slope = (x, w) => tf.grad((z) => tf.square(f(z, w)))(x);
  expectTrueGradients(slope, shapes.map(normals));
});
