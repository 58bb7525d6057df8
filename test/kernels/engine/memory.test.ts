import * as tf from '@tensorflow/tfjs';
import * as kernels from '../../../src/kernels';
import {KERNELS} from '../../../src/kernels/engine/module.generated';
import {runWasm} from '../../../src/kernels/engine/wasm';
import {openRunner} from '../../../src/node/backends/addon';
import {backendHeap} from '../../../src/tfjs/wasm/heap';
import {leakedBy, onWasm} from '../../support/backends';
import {expectClose} from '../../support/close';
import {addon, builds, through} from './builds';
import {runEachFamily} from './random-cases';

onWasm();

const SAME = {strides: [1, 1], dilations: [1, 1], padding: 'same'};

test.each([['wasm', runWasm], ...(addon ? [['native', openRunner(addon, 0, 1)]] : [])])(
  'the %s build refuses any buffer that is too short, and writes nothing',
  (_, runner) => {
    const tried = new Set();
    const trying = (call) => {
      const buffers = call.buffers.map((view) => view?.slice());
      const refuses = (change) => {
        const status = runner({...call, buffers, heap: undefined, ...change});
        const untouched = buffers.every(
          (view, i) => !view || view.every((v, j) => Object.is(v, call.buffers[i][j])),
        );
        expect({kernel: KERNELS[call.kernel], status, untouched}).toMatchObject({
          status: 1,
          untouched: true,
        });
      };
      if (buffers.every((view) => !(view?.length > 5000))) {
        tried.add(KERNELS[call.kernel]);
        buffers.forEach(
          (view, i) => view?.length > 1 && refuses({buffers: buffers.with(i, view.subarray(1))}),
        );
        for (const size of [-1, 2 ** 31, NaN]) refuses({numbers: call.numbers.with(0, size)});
      }
      return runner(call);
    };
    through(trying)(() => runEachFamily(6));
    expect([...tried].sort()).toEqual([...KERNELS].sort());
  },
);

test('the heap may grow in the middle of a kernel', () => {
  const {memory} = backendHeap();
  const x = tf.ones([1, 1024, 1024, 8]);
  const before = memory.buffer.byteLength;
  // The output is small, so it is the padded copy of the image that finds no room.
  const y = builds.wasm(() =>
    kernels.conv2d(x, tf.ones([3, 3, 8, 1]), {...SAME, strides: [1023, 1023]}),
  );
  expect(memory.buffer.byteLength).toBeGreaterThan(before);
  expectClose(y, [32, 32, 32, 32]);
});

test('the heap may grow while the first call makes room for the wasm build', () => {
  const memory = new WebAssembly.Memory({initial: 1, maximum: 32768});
  const heap = {memory, allocate: () => memory.grow(1) * 65536, free() {}};
  const [x, sums] = [16, 32].map((at, i) => new Float32Array(memory.buffer, at, 4 >> i));
  x.set([1, 2, 3, 4]);
  const kernel = KERNELS.indexOf('sumMiddle');
  runWasm({kernel, numbers: [1, 2, 2, 1], buffers: [x, sums], firstOutput: 1, heap});
  expectClose(new Float32Array(memory.buffer, 32, 2), [4, 6]);
});

test("the wasm build works in place in shared memory, as the multithreaded backend's is", () => {
  const memory = new WebAssembly.Memory({initial: 4, maximum: 32768, shared: true});
  let top = 64;
  const heap = {memory, allocate: (bytes) => (top += bytes) - bytes, free() {}};
  const [x, sums] = [
    new Float32Array(memory.buffer, 16, 4),
    new Float32Array(memory.buffer, 32, 2),
  ];
  x.set([1, 2, 3, 4]);
  const kernel = KERNELS.indexOf('sumMiddle');
  // As it is marked as an input, the result would not be copied back.
  expect(runWasm({kernel, numbers: [1, 2, 2, 1], buffers: [x, sums], firstOutput: 2, heap})).toBe(
    0,
  );
  expectClose(sums, [4, 6]);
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

test('Adam leaves a copy of its state as it was', async () => {
  const [weights, adam] = [tf.variable(tf.ones([3])), tf.train.adam(0.1)];
  const step = () => adam.minimize(() => tf.sum(tf.square(weights)), false, [weights]);
  step();
  const copy = (await adam.getWeights())[1].tensor.clone();
  step();
  expectClose(copy, [0.2, 0.2, 0.2]);
});
