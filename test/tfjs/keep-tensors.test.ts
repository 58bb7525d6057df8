import * as tf from '@tensorflow/tfjs';
import {keepTensors} from '../../src/tfjs/keep-tensors';
import {onWasm} from '../support/backends';

onWasm();

test("tf.js's active scope lists the tensors made in it, so captured ones can be kept", () => {
  const before = tf.memory().numTensors;
  let kept;
  tf.tidy(() => {
    kept = keepTensors(() => {
      const captured = tf.tidy(() => tf.add(tf.scalar(1), tf.scalar(2)));
      tf.scalar(4).dispose();
      return () => captured.arraySync();
    });
  });
  expect([kept.value(), kept.tensors.length]).toEqual([3, 1]);
  tf.dispose(kept.tensors);
  expect(tf.memory().numTensors).toBe(before);
});

test('nothing is kept after a failure', () => {
  const before = tf.memory().numTensors;
  expect(() => keepTensors(() => tf.reshape(tf.scalar(1), [2]))).toThrow();
  expect(tf.memory().numTensors).toBe(before);
});
