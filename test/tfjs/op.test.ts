// These fail if tf.js changes its engine's private runKernelFunc.
import * as tf from '@tensorflow/tfjs';
import {asConstant, runOp} from '../../src/tfjs/op';
import {leakedBy} from '../support/backends';
import {expectClose} from '../support/close';

test('runOp computes only the gradients that are asked for, from what it saved', async () => {
  const byA = jest.fn();
  const product = (a, b) =>
    runOp({a, b, absent: undefined}, () => ({
      value: tf.mul(a, b),
      save: [tf.mul(a, 10)],
      gradients: (dy, [saved]) => ({a: byA, b: () => tf.mul(dy, saved)}),
    }));
  const check = () =>
    tf.tidy(() => expectClose(tf.grad((b) => product(tf.scalar(2), b))(tf.scalar(3)), 20));
  expect(await leakedBy(check)).toBe(0);
  expect(byA).not.toHaveBeenCalled();
});

test('no gradient passes through asConstant', () => {
  const f = (x) =>
    tf.mul(
      x,
      asConstant(() => tf.square(x)),
    );
  expectClose(
    [f(tf.scalar(3)), tf.grad(f)(tf.scalar(3))].map((t) => t.arraySync()),
    [27, 9],
  );
});
