import * as tf from '@tensorflow/tfjs';
import {split} from '../../src/tfjs/split';
import {onWasm} from '../support/backends';

onWasm();

const gradientThrough = (cut, sizes) =>
  tf
    .grad((x) => tf.sum(tf.square(tf.concat(cut(x, sizes)))))(tf.tensor1d([1, 2]))
    .arraySync();

test('a split into one part has a gradient, which tf.split still lacks', () => {
  expect(gradientThrough(split, [2])).toEqual([2, 4]);
  expect(gradientThrough(split, [1, 1])).toEqual([2, 4]);
  expect(() => gradientThrough(tf.split, [2])).toThrow(/at least one tensor/);
});
