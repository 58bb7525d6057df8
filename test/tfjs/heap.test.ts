// These fail if the private parts of tf.js's wasm backend change.
import * as tf from '@tensorflow/tfjs';
import {
  alias,
  backendHeap,
  emptyTensor,
  isUnshared,
  storedRank,
  viewsOf,
} from '../../src/tfjs/wasm/heap';
import {onWasm} from '../support/backends';

onWasm();

test("a view is a tensor's own memory", () => {
  const tensor = emptyTensor([2]);
  viewsOf([tensor])[0].set([3, 4]);
  expect(tf.neg(tensor).arraySync()).toEqual([-3, -4]);
});

test('an alias shares its values, and outlives the original', () => {
  const original = tf.tensor([[1, 2]]);
  const copy = alias(original);
  expect(isUnshared(copy)).toBe(false);
  original.dispose();
  expect([isUnshared(copy), copy.arraySync()]).toEqual([true, [[1, 2]]]);
  expect(storedRank(tf.reshape(copy, [2]))).toBe(2);
});

test('the heap lends memory, and refuses 2 GB', () => {
  const heap = backendHeap();
  const address = heap.allocate(100);
  expect(address).toBeGreaterThan(0);
  heap.free(address);
  expect([heap.allocate(100), heap.allocate(2 ** 31)]).toEqual([address, 0]);
});
