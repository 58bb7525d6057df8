import * as tf from '@tensorflow/tfjs';
import {useBackend} from 'tfjs-bayes/node';
import {Rng} from '../../src/core/random/rng';
import {expectClose} from '../support/close';

/** Standard normal values, the same for the same shape and key. */
export function normals(shape, key = 0) {
  return tf.tensor(new Rng(key, ...shape).normals(tf.util.sizeFromShape(shape)), shape);
}

/** The value of `f`, then the gradient for each input of a fixed random sum of its outputs. */
export function valueAndGradients(f, inputs) {
  return tf.tidy(() => {
    const value = f(...inputs);
    const gradients = tf.grads(f)(inputs, normals(value.shape, 99));
    return [value, ...gradients].map((t) => ({shape: t.shape, values: t.dataSync().slice()}));
  });
}

export function expectSame(actual, expected, tolerance = {absolute: 1e-4, relative: 1e-4}) {
  expect(actual.map((t) => t.shape)).toEqual(expected.map((t) => t.shape));
  const {absolute, relative} = tolerance;
  actual.forEach(({values}, i) => {
    const wanted = expected[i].values;
    // A plain loop finds the first miss far sooner than a matcher does.
    const miss = values.findIndex(
      (v, j) => !(Math.abs(v - wanted[j]) <= absolute + relative * Math.abs(wanted[j])),
    );
    if (miss >= 0)
      expect({tensor: i, at: miss, value: values[miss]}).toEqual({value: wanted[miss]});
  });
}

async function on(other, action) {
  const backend = tf.getBackend();
  await useBackend(other);
  try {
    return await action();
  } finally {
    await tf.setBackend(backend);
  }
}

/** Runs `action` on the cpu backend, which takes none of the fast paths. */
export const onCpu = (action) => on('cpu', action);
export const onWasmBackend = (action) => on('wasm', action);

/** Holds each input's gradient to a central difference, along three random directions. */
export function expectTrueGradients(f, inputs, step = 1e-2) {
  tf.tidy(() => {
    const dy = normals(f(...inputs).shape, 99);
    const dot = (a, b) => tf.sum(tf.mul(a, b)).arraySync();
    tf.grads(f)(inputs, dy).forEach((gradient, i) => {
      for (const key of [1, 2, 3]) {
        const direction = normals(gradient.shape, 100 + key);
        const at = (t) => f(...inputs.with(i, tf.add(inputs[i], tf.mul(direction, t))));
        const difference = dot(tf.sub(at(step), at(-step)), dy) / (2 * step);
        expectClose(dot(gradient, direction), difference, {absolute: 1e-2, relative: 3e-3});
      }
    });
  });
}

export const describeCases = (rows) =>
  rows.map(([input, kernel, strides, dilations, padding]) => ({
    name: `${input.join('×')} ∗ ${kernel.join('×')}, strides ${strides}, dilations ${dilations}, ${padding}`,
    input,
    kernel,
    geometry: {strides, dilations, padding},
  }));

/** [input, kernel, strides, dilations, padding], with sizes that do not fill vectors or tiles. */
export const convCases = describeCases([
  [[2, 6, 6, 4], [3, 3, 4, 8], [1, 1], [1, 1], 'same'],
  [[3, 7, 5, 3], [3, 2, 3, 5], [1, 1], [1, 1], 'valid'],
  [[2, 5, 8, 1], [4, 2, 1, 17], [1, 1], [1, 1], 'same'],
  [[2, 9, 8, 2], [3, 3, 2, 3], [2, 2], [1, 1], 'same'],
  [[2, 9, 11, 5], [2, 3, 5, 1], [3, 2], [1, 1], 'valid'],
  [[2, 7, 7, 3], [1, 1, 3, 6], [2, 3], [1, 1], 'same'],
  [[1, 20, 20, 1], [15, 15, 1, 9], [6, 6], [1, 1], 'same'],
  [[2, 9, 8, 2], [3, 3, 2, 3], [1, 1], [2, 2], 'same'],
  [[2, 8, 11, 3], [2, 3, 3, 2], [1, 1], [3, 2], 'valid'],
  [[3, 1, 13, 2], [1, 2, 2, 7], [1, 1], [1, 3], 'same'],
  [[2, 2, 1, 3], [5, 5, 3, 2], [1, 1], [1, 1], 'same'],
  [[2, 9, 10, 9], [3, 3, 9, 10], [1, 1], [1, 1], 'same'],
  [[1, 37, 7, 8], [3, 2, 8, 3], [1, 2], [1, 1], 'valid'],
  [[1, 3, 3, 70], [3, 3, 70, 9], [1, 1], [1, 1], 'same'],
  [[1, 25, 23, 2], [3, 3, 2, 3], [1, 1], [1, 1], 'same'],
]);
