import * as tf from '@tensorflow/tfjs';

/** The numbers of a tensor, a typed array or nested arrays, in row-major order. */
export function flat(values) {
  if (values instanceof tf.Tensor) return Array.from(values.dataSync());
  return ArrayBuffer.isView(values) ? Array.from(values) : [values].flat(Infinity);
}

/** Passes when every |actual − expected| ≤ absolute + relative·|expected|. NaN never passes. */
export function expectClose(actual, expected, {absolute = 1e-5, relative = 1e-4} = {}) {
  const [got, wanted] = [flat(actual), flat(expected)];
  expect(got.length).toBe(wanted.length);
  const misses = got
    .map((value, index) => ({index, value, expected: wanted[index]}))
    .filter((m) => !(Math.abs(m.value - m.expected) <= absolute + relative * Math.abs(m.expected)));
  expect(misses.slice(0, 5)).toEqual([]);
}
