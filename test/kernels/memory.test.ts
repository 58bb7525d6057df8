import * as tf from '@tensorflow/tfjs';
import fc from 'fast-check';
import * as kernels from '../../src/kernels';
import {Rng} from '../../src/core/random/rng';
import {leakedBy, onWasm} from '../support/backends';
import {expectClose} from '../support/close';
import {normals, valueAndGradients} from './support';

onWasm();

const SAME = {strides: [1, 1], dilations: [1, 1], padding: 'same'};
/** Leaves scratch memory, which is aligned to 64 bytes, only one float of slack. */
const GUARD = 256 + 4;
/** Four of these bytes are a NaN. */
const POISON = 0xff;

/**
 * Runs `action` with each allocation filled with NaN and set between guards. A stray read then shows
 * in the result, and a stray write in a guard.
 */
function guarded(action) {
  const {wasm} = tf.backend();
  const {_malloc, _free} = wasm;
  const blocks = new Map();
  let overruns = 0;
  wasm._malloc = (bytes) => {
    const base = _malloc(bytes + 2 * GUARD + 64);
    wasm.HEAPU8.fill(POISON, base, base + bytes + 2 * GUARD + 64);
    const address = 64 * Math.ceil(base / 64) + GUARD;
    blocks.set(address, {base, bytes});
    return address;
  };
  wasm._free = (address) => {
    const {base, bytes} = blocks.get(address);
    for (const start of [address - GUARD, address + bytes]) {
      if (wasm.HEAPU8.subarray(start, start + GUARD).some((byte) => byte !== POISON)) overruns++;
    }
    blocks.delete(address);
    _free(base);
  };
  try {
    const finite = tf.tidy(() => action().every(({values}) => values.every(Number.isFinite)));
    return {finite, overruns, unfreed: blocks.size};
  } finally {
    Object.assign(wasm, {_malloc, _free});
  }
}

const size = (max) => fc.integer({min: 1, max});
const read = (t) => ({values: t.dataSync()});

function expectInBounds(arbitraries, action) {
  const property = fc.property(...arbitraries, (...args) => {
    expect(guarded(() => action(...args))).toEqual({finite: true, overruns: 0, unfreed: 0});
  });
  fc.assert(property, {seed: 1, numRuns: 120});
}

function flipout(mean, perturbation, rows) {
  const [inputSigns, outputSigns] = mean.shape.slice(-2).map((n) => new Rng(1).signs(rows * n));
  return {mean, perturbation, inputSigns, outputSigns};
}

test('convolutions of any shape stay inside their memory', () => {
  const step = fc.constantFrom(1, 1, 1, 2, 3);
  const sizes = fc.tuple(size(18), size(13), size(11), size(19), fc.constantFrom(3, 3, 1, 2, 4));
  expectInBounds(
    [sizes, size(4), fc.tuple(step, step), fc.boolean(), fc.boolean()],
    ([height, width, inputs, outputs, down], across, steps, same, dilated) => {
      const [strides, dilations] = dilated ? [[1, 1], steps] : [steps, [1, 1]];
      const geometry = {strides, dilations, padding: same ? 'same' : 'valid'};
      const reach = [down, across].map((taps, i) => (same ? 0 : (taps - 1) * dilations[i]));
      const x = normals([2, height + reach[0], width + reach[1], inputs]);
      const [kernel, bias] = [normals([down, across, inputs, outputs]), normals([outputs])];
      const f = (image, mean, perturbation, b) =>
        kernels.flipoutConv2d(image, flipout(mean, perturbation, 2), geometry, b);
      const results = valueAndGradients(f, [x, kernel, normals(kernel.shape, 1), bias]);
      const pool = Math.min(...results[0].shape.slice(1, 3)) > 1;
      return [...results, read(kernels.convBlock(x, kernel, geometry, {bias, slope: 0.2, pool}))];
    },
  );
});

test('so do products, pools, renormalization and the KL', () => {
  expectInBounds([size(37), size(21), size(19)], (rows, inputs, units) => {
    const [x, kernel, bias] = [[rows, inputs], [inputs, units], [units]].map((s) => normals(s));
    const moving = {movingMean: bias, movingVariance: tf.exp(bias), epsilon: 1e-3};
    const f = (input, mean, rho, gamma) => {
      const std = kernels.stdFromRho(rho);
      const y = kernels.flipoutDense(input, flipout(mean, std, rows), gamma);
      const state = {gamma, beta: bias, ...moving};
      const {output} = kernels.renormalize(y, state, {rMax: 3, dMax: 5});
      return tf.add(tf.leakyRelu(output, 0.2), kernels.normalKl(mean, std, 0, 1));
    };
    const pool = (image) => tf.maxPool(image, 2, 1 + (rows % 3), 'valid');
    return [
      ...valueAndGradients(f, [x, kernel, normals(kernel.shape, 1), normals([units], 1)]),
      ...valueAndGradients(pool, [normals([2, 2 + (rows % 5), 2 + (inputs % 6), units])]),
    ];
  });
});

test('the heap may grow in the middle of an op', () => {
  const {wasm} = tf.backend();
  const x = tf.ones([1, 1024, 1024, 8]);
  const before = wasm.HEAPU8.length;
  // The output is small, so it is the padded copy of the image that finds no room.
  const y = kernels.conv2d(x, tf.ones([3, 3, 8, 1]), {...SAME, strides: [1023, 1023]});
  expect(wasm.HEAPU8.length).toBeGreaterThan(before);
  expectClose(y, [32, 32, 32, 32]);
});

test.each([23_200, 32_760, 40_000])(
  'an output of %d² floats is refused, and work goes on',
  async (n) => {
    const [column, row] = [tf.ones([n, 1]), tf.ones([1, n])];
    const refuse = () => expect(() => kernels.dense(column, row)).toThrow(/no room.*smaller batch/);
    expect(await leakedBy(refuse)).toBe(0);
    expectClose(kernels.dense(row, column), [n]);
  },
);
