import * as tf from '@tensorflow/tfjs';
import {accelerate} from 'tfjs-bayes';
import {leakedBy, onEachBackend} from '../support/backends';
import {expectClose} from '../support/close';
import {
  convCases,
  expectSame,
  expectTrueGradients,
  normals,
  onCpu,
  valueAndGradients,
} from './support';

/** Distinct negative values, far enough apart for a finite difference to keep each maximum. */
function negatives(shape) {
  const size = tf.util.sizeFromShape(shape);
  return tf.tensor(
    Float32Array.from({length: size}, (_, i) => -1 - ((i * 101) % size) / 8),
    shape,
  );
}

const windows = [
  [2, 2, 'valid'],
  [2, 2, 'same'],
  [3, 2, 'same'],
  [3, 1, 'same'],
  [2, 4, 'same'],
  [[2, 3], [1, 2], 'valid'],
];

onEachBackend(() => {
  test.each(convCases)('tf.conv2d: $name', async ({input, kernel, geometry}) => {
    const f = (x, w) =>
      tf.conv2d(x, w, geometry.strides, geometry.padding, 'NHWC', geometry.dilations);
    const inputs = [normals(input), normals(kernel)];
    expectTrueGradients(f, inputs, 1);
    expectSame(valueAndGradients(f, inputs), await onCpu(() => valueAndGradients(f, inputs)));
    expect(await leakedBy(() => valueAndGradients(f, inputs))).toBe(0);
  });

  test.each(windows)('tf.maxPool of negative values: size %j, strides %j, %s', (...window) => {
    expectTrueGradients((x) => tf.maxPool(x, ...window), [negatives([2, 7, 6, 5])]);
  });

  test.each(windows.slice(0, 3))(
    'tf.maxPool of a large batch: size %j, strides %j, %s',
    async (...window) => {
      const run = () =>
        valueAndGradients((x) => tf.maxPool(x, ...window), [negatives([2, 51, 50, 13])]);
      expectSame(run(), await onCpu(run));
    },
  );

  test.each([0, 0.2, 3])('tf.leakyRelu of slope %d', (slope) => {
    const [x, dy] = [tf.tensor([-2, 0, 3, -1, 5]), tf.tensor([1, 2, 3, 4, 5])];
    const f = (t) => (slope === 0 ? tf.relu(t) : tf.leakyRelu(t, slope));
    expectClose(f(x), [-2 * slope, 0, 3, -slope, 5]);
    expectClose(tf.grad(f)(x, dy), [slope, 2 * slope, 3, 4 * slope, 5]);
  });

  test('tf.concat joins rows, and refuses rows that differ', async () => {
    const parts = [2, 1, 3].map((rows) => normals([rows, 3, 2]));
    const run = () => valueAndGradients((...xs) => tf.concat(xs), parts);
    expectSame(run(), await onCpu(run));
    expect(() => tf.concat([tf.ones([2, 3]), tf.ones([3, 2])])).toThrow(/shape/i);
  });

  test('arithmetic broadcasts as on cpu', async () => {
    const shapes = [[], [5], [3, 1], [2, 1, 1], [2, 1, 5], [2, 3, 5], [4, 1, 3, 1], [1, 1]];
    const operands = shapes.flatMap((a) =>
      shapes.map((b) => [normals(a, 1), tf.exp(normals(b, 2))]),
    );
    const run = () =>
      [tf.add, tf.sub, tf.mul, tf.div].flatMap((op) =>
        operands.flatMap((pair) => valueAndGradients(op, pair)),
      );
    expectSame(run(), await onCpu(run));
  });

  test.each([[0], [[1, 2]], [[2, 1]], [[0, 2]], [-2], [-1], [null], [[]]])(
    'tf.sum and tf.mean over %j',
    async (axis) => {
      const reducers = [(x) => tf.sum(x, axis, true), (x) => tf.mean(x, axis)];
      const run = () => reducers.flatMap((f) => valueAndGradients(f, [normals([3, 9, 8, 5])]));
      expectSame(run(), await onCpu(run));
    },
  );

  test.each([
    [false, false],
    [true, false],
    [false, true],
    [true, true],
  ])('tf.matMul, transposing %s and %s', async (...flags) => {
    const [a, b] = [flags[0] ? [11, 6] : [6, 11], flags[1] ? [9, 11] : [11, 9]];
    const f = (left, right) => tf.matMul(left, right, ...flags);
    const run = () => valueAndGradients(f, [normals([3, ...a]), normals([3, ...b])]);
    expectSame(run(), await onCpu(run));
  });

  // Smaller inputs are left to tf.js's own kernels.
  test.each([
    ['add', [[1300, 13], [13]], tf.add],
    [
      'div',
      [
        [150, 1, 13],
        [150, 9, 13],
      ],
      (a, b) => tf.div(a, tf.exp(b)),
    ],
    [
      'matMul',
      [
        [50, 61],
        [61, 47],
      ],
      tf.matMul,
    ],
    ['fused.matMul', [[50, 61], [61, 47], [47]], (a, b, bias) => tf.fused.matMul({a, b, bias})],
    [
      'conv2d',
      [
        [2, 13, 12, 7],
        [3, 3, 7, 9],
      ],
      (x, w) => tf.conv2d(x, w, 1, 'same'),
    ],
    ['leakyRelu', [[1300, 13]], (x) => tf.leakyRelu(x, 0.3)],
  ])('a large tf.%s computes as on cpu', async (_, shapes, f) => {
    const run = () => valueAndGradients(f, shapes.map(normals));
    expectSame(run(), await onCpu(run), {absolute: 1e-3, relative: 1e-4});
  });

  test('Adam follows the stock one, and resumes from its saved state', async () => {
    const train = async () => {
      const weights = [normals([7, 3]), normals([])].map((t) => tf.variable(t));
      const unused = tf.variable(normals([2]));
      const loss = () => tf.sum(tf.square(tf.sub(tf.mul(...weights), 3)));
      const [first, second] = [tf.train.adam(0.1), tf.train.adam(0.1)];
      const run = (optimizer) =>
        [1, 2, 3, 4].forEach(() => optimizer.minimize(loss, false, [...weights, unused]));
      run(first);
      await second.setWeights(
        (await first.getWeights()).map(({name, tensor}) => ({name, tensor: tensor.clone()})),
      );
      expect(await leakedBy(() => run(second))).toBe(0);
      const state = (await second.getWeights()).map(({tensor}) => tensor);
      return [...weights, ...state].map((t) => ({shape: t.shape, values: t.dataSync()}));
    };
    expectSame(await train(), await onCpu(train));
  });

  test('tf.maxPool gives a tie to its first pixel alone', () => {
    const gradient = tf.grad((x) => tf.maxPool(x, 2, 2, 'valid'))(tf.zeros([1, 2, 2, 1]));
    expectClose(gradient, [1, 0, 0, 0]);
  });

  test.each(windows)('tf.avgPool: size %j, strides %j, %s', (...window) => {
    expectTrueGradients((x) => tf.avgPool(x, ...window), [normals([2, 7, 6, 5])], 1);
  });

  test.each([
    [1, 'same'],
    [2, 'same'],
    [2, 'valid'],
  ])('tf.depthwiseConv2d: stride %d, %s', (stride, padding) => {
    const f = (x, w) => tf.depthwiseConv2d(x, w, stride, padding);
    expectTrueGradients(f, [normals([2, 7, 6, 3]), normals([3, 2, 3, 2])], 1);
  });

  test.each([0, 1])('tf.gather with repeated indices on axis %d', (axis) => {
    const indices = tf.tensor1d([2, 0, 2, 3], 'int32');
    expectTrueGradients((x) => tf.gather(x, indices, axis), [normals([5, 4, 3])], 1);
  });

  test('stock convolution, pooling and embedding layers train as on cpu', async () => {
    const train = async () => {
      const model = tf.sequential({
        layers: [
          tf.layers.embedding({inputShape: [12], inputDim: 5, outputDim: 4}),
          tf.layers.conv1d({filters: 6, kernelSize: 3, dilationRate: 2, padding: 'same'}),
          tf.layers.reshape({targetShape: [6, 6, 2]}),
          tf.layers.conv2d({filters: 3, kernelSize: 3, padding: 'same'}),
          tf.layers.leakyReLU(),
          tf.layers.maxPooling2d({poolSize: 2}),
          tf.layers.conv2d({filters: 5, kernelSize: 2, activation: 'relu'}),
          tf.layers.flatten(),
          tf.layers.dense({units: 2}),
        ],
      });
      model.setWeights(model.weights.map((w) => tf.mul(normals(w.shape), 0.3)));
      model.compile({optimizer: tf.train.sgd(0.1), loss: 'meanSquaredError'});
      const x = tf.tensor(
        Float32Array.from({length: 48}, (_, i) => (i * i + (i >> 2)) % 5),
        [4, 12],
      );
      for (let step = 0; step < 3; step++) await model.trainOnBatch(x, normals([4, 2]));
      return model.getWeights().map((w) => ({shape: w.shape, values: w.dataSync()}));
    };
    expectSame(await train(), await onCpu(train));
  });

  test('accelerate() replaces nothing twice', () => {
    const registered = () => [
      ...tf.getKernelsForBackend(tf.getBackend()),
      tf.getGradient('Conv2D'),
    ];
    const before = new Set(registered());
    accelerate();
    expect(registered().filter((config) => !before.has(config))).toEqual([]);
  });
});
