import * as tf from '@tensorflow/tfjs';
import * as kernels from '../../src/kernels';
import {Rng} from '../../src/core/random/rng';
import {leakedBy} from '../support/backends';
import {convCases, expectSame, normals, onCpu, valueAndGradients} from './support';

/** The cpu backend always takes the plain formula, so it is what every fast path is held to. */
async function expectPlainResult(f, inputs, tolerance?) {
  const expected = await onCpu(() => valueAndGradients(f, inputs));
  const check = () => expectSame(valueAndGradients(f, inputs), expected, tolerance);
  expect(await leakedBy(check)).toBe(0);
}

async function expectPlainValue(f) {
  const run = () => tf.tidy(() => [f()].map((t) => ({shape: t.shape, values: t.dataSync()})));
  expectSame(run(), await onCpu(run));
}

/** Flipout's signs for a batch and a kernel of these shapes. */
function signsFor(input, kernel) {
  const [rng, [inputs, outputs]] = [new Rng(5), kernel.slice(-2)];
  return {inputSigns: rng.signs(input[0] * inputs), outputSigns: rng.signs(input[0] * outputs)};
}

const loose = {absolute: 1e-3, relative: 1e-4};

function convolutionTests() {
  describe.each(convCases)('$name', ({input, kernel, geometry}) => {
    const bias = () => normals([kernel[3]]);

    test('conv2d', async () => {
      const f = (x, w, b) => kernels.conv2d(x, w, geometry, b);
      await expectPlainResult(f, [normals(input), normals(kernel), bias()], loose);
    });

    test('flipoutConv2d', async () => {
      const signs = signsFor(input, kernel);
      const f = (x, mean, perturbation, b) =>
        kernels.flipoutConv2d(x, {mean, perturbation, ...signs}, geometry, b);
      await expectPlainResult(
        f,
        [normals(input), normals(kernel), normals(kernel, 1), bias()],
        loose,
      );
    });

    test('convBlock', async () => {
      const block = (epilogue) =>
        kernels.convBlock(normals(input), normals(kernel), geometry, epilogue);
      const [, height, width] = block({slope: 1, pool: false}).shape;
      await expectPlainValue(() => block({slope: 0, pool: false}));
      await expectPlainValue(() =>
        block({bias: bias(), slope: 0.2, pool: height > 1 && width > 1}),
      );
    });
  });
}

/** Every op of src/kernels against its plain formula, on the active backend. */
export function formulaTests() {
  convolutionTests();

  describe.each([
    [1, 1, 1],
    [7, 5, 3],
    [4, 16, 8],
    [9, 300, 130],
    [1100, 3, 2],
    [2, 1100, 9],
  ])('[%d, %d] by %d units', (rows, inputs, units) => {
    const [x, kernel] = [
      [rows, inputs],
      [inputs, units],
    ];

    test('dense', () =>
      expectPlainResult(
        kernels.dense,
        [x, kernel, [units]].map((s) => normals(s)),
        loose,
      ));

    test('flipoutDense', () => {
      const f = (input, mean, perturbation, b) =>
        kernels.flipoutDense(input, {mean, perturbation, ...signsFor(x, kernel)}, b);
      return expectPlainResult(f, [x, kernel, kernel, [units]].map(normals), loose);
    });

    test.each([1, 3])('denseBlock of 3 draws on %d inputs', (count) => {
      const epilogue = {bias: normals([units]), slope: 0.1};
      return expectPlainValue(() =>
        kernels.denseBlock(normals([count, ...x]), normals([3, ...kernel]), epilogue),
      );
    });
  });

  test.each([0, 0.01, 0.6])('dropout at a rate of %d', (rate) => {
    const twice = (x) => {
      const rng = new Rng(5);
      return tf.add(kernels.dropout(x, rate, rng), tf.sin(kernels.dropout(x, rate, rng)));
    };
    return expectPlainResult(twice, [normals([3, 41, 23, 7])]);
  });

  test('normalKlFromRho', async () => {
    const rho = tf.sub(tf.mul(normals([37, 3], 1), 4), 5);
    await expectPlainResult(
      (m, r) => kernels.normalKlFromRho(m, r, 0.3, 2),
      [normals([37, 3]), rho],
    );
    for (const priorMean of [normals([37, 3], 2), tf.scalar(0.3)]) {
      await expectPlainResult(kernels.normalKlFromRho, [
        normals([37, 3]),
        rho,
        priorMean,
        tf.scalar(0.7),
      ]);
    }
  });

  describe.each([[[6, 1]], [[5, 7]], [[3, 5, 4, 6]], [[2, 50, 50, 14]], [[1100, 61]]])(
    'renormalize %j',
    (shape) => {
      test.each([
        {rMax: 1, dMax: 0},
        {rMax: 1.5, dMax: 0.5},
      ])('within %j', async (limits) => {
        const each = (key) => normals([shape.at(-1)], key);
        const moving = {
          movingMean: tf.add(each(1), 10),
          movingVariance: tf.exp(each(2)),
          epsilon: 1e-3,
        };
        const renorm = (x, gamma, beta) => kernels.renormalize(x, {gamma, beta, ...moving}, limits);
        const inputs = [tf.add(normals(shape), 10), each(3), each(4)];
        await expectPlainResult((...t) => renorm(...t).output, inputs, {
          absolute: 5e-3,
          relative: 1e-3,
        });
        const fixed = (x, gamma, beta) => kernels.normalize(x, {gamma, beta, ...moving});
        await expectPlainResult(fixed, inputs, {absolute: 5e-3, relative: 1e-3});
        await expectPlainValue(() =>
          tf.stack([renorm(...inputs).mean, renorm(...inputs).variance]),
        );
      });
    },
  );
}
