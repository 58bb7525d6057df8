// Deferred tensors rest on private parts of tf.js's engine and of its wasm backend.
import * as tf from '@tensorflow/tfjs';
import * as bayes from 'tfjs-bayes';
import {conv2d, dropout} from '../../src/kernels';
import {KERNELS} from '../../src/kernels/engine/module.generated';
import {runWasm} from '../../src/kernels/engine/wasm';
import {through} from '../kernels/engine/builds';
import {expectSame, normals, onCpu, valueAndGradients} from '../kernels/support';
import {leakedBy, onWasm} from '../support/backends';

onWasm();

const SAME = {strides: [1, 1], dilations: [1, 1], padding: 'same'};
const inputs = () => [normals([2, 6, 6, 3]), normals([3, 3, 3, 4])];
const pool = (x) => tf.maxPool(x, 2, 2, 'valid');
const read = (t) => ({shape: t.shape, values: t.dataSync()});

async function expectAsOnCpu(run) {
  const expected = await onCpu(() => tf.tidy(run));
  expect(await leakedBy(() => expectSame(tf.tidy(run), expected))).toBe(0);
}

/** The engine's calls in the forward pass of a model's training step. */
function forwardCalls(layers) {
  const model = tf.sequential({
    layers: [tf.layers.inputLayer({inputShape: [16, 16, 3]}), ...layers],
  });
  const calls = [];
  const record = (call) => (calls.push({...call, name: KERNELS[call.kernel]}), runWasm(call));
  tf.variableGrads(() =>
    through(record)(() => tf.sum(model.apply(normals([2, 16, 16, 3]), {training: true}))),
  );
  return calls.filter(({name}) => !['normals', 'softplus'].includes(name));
}

const flipout = () =>
  bayes.layers.flipoutConv2d({filters: 4, kernelSize: 3, padding: 'same', numExamples: 9});

test("a VGG block takes two passes in training, with tf.js's own activation and pool", () => {
  const after = [
    bayes.layers.batchRenorm(),
    tf.layers.leakyReLU(),
    tf.layers.maxPooling2d({poolSize: 2}),
  ];
  expect(forwardCalls([flipout(), ...after]).map(({name}) => name)).toEqual(['conv', 'normalize']);
});

test('what a pool discards is never computed', () => {
  const calls = forwardCalls([
    flipout(),
    tf.layers.reLU(),
    tf.layers.maxPooling2d({poolSize: 2, strides: 4}),
  ]);
  expect(calls.map(({name}) => name)).toEqual(['conv']);
  const [{buffers, firstOutput}] = calls;
  expect(buffers[firstOutput].length).toBe((2 * 16 * 16 * 4) / 4);
});

test('nor is it where dropout comes between', () => {
  const calls = forwardCalls([
    flipout(),
    bayes.layers.mcDropout({rate: 0.1}),
    tf.layers.reLU(),
    tf.layers.maxPooling2d({poolSize: 2, strides: 4}),
  ]);
  expect(calls.map(({name}) => name)).toEqual(['drops', 'conv', 'mask', 'normalize']);
  expect(calls[1].buffers[calls[1].firstOutput].length).toBe((2 * 16 * 16 * 4) / 4);
});

const STEPS = {
  drop: (x, rng) => dropout(x, 0.3, rng),
  relu: (x) => tf.relu(x),
  leak: (x) => tf.leakyRelu(x, 0.2),
  pool,
  skip: (x) => tf.maxPool(x, 2, 3, 'valid'),
  // The sum gives both terms one gradient tensor, which a mask must not overwrite.
  residual: (x, rng) => tf.add(x, dropout(x, 0.3, rng)),
};

test.each([
  'drop',
  'drop leak',
  'relu drop',
  'drop leak pool',
  'drop relu skip',
  'leak drop skip',
  'drop skip leak',
  'pool drop',
  'drop drop pool',
  'residual',
])('a convolution and then %s has the plain values and gradients', async (order) => {
  // These widths put a pixel's bits inside one word of the mask, across two, and across three.
  for (const filters of [5, 32, 45]) {
    const f = (x, kernel) => {
      const rng = new bayes.Rng(1);
      return order.split(' ').reduce((y, step) => STEPS[step](y, rng), conv2d(x, kernel, SAME));
    };
    await expectAsOnCpu(() =>
      valueAndGradients(f, [normals([2, 7, 9, 3]), normals([3, 3, 3, filters])]),
    );
  }
});

test('a tensor that was fused may be used elsewhere too', () =>
  expectAsOnCpu(() =>
    valueAndGradients((x, kernel) => {
      const y = conv2d(x, kernel, SAME);
      const active = tf.relu(y);
      return tf.mul(pool(active), tf.add(pool(y), tf.mean(active)));
    }, inputs()),
  ));

test('it may be read during the step, or kept and read after it', () =>
  expectAsOnCpu(() => {
    let during, kept;
    tf.grads((x, kernel) => {
      const y = conv2d(x, kernel, SAME);
      kept = tf.keep(tf.relu(y));
      const result = pool(kept);
      during = read(y);
      return result;
    })(inputs());
    const after = read(kept);
    kept.dispose();
    return [during, after];
  }));

test('an inner gradient may be taken for it', () =>
  expectAsOnCpu(() => {
    let inner;
    tf.grads((x, kernel) => {
      const y = conv2d(x, kernel, SAME);
      inner = read(tf.grad((z) => pool(tf.relu(z)))(y));
      return y;
    })(inputs());
    return [inner];
  }));

test('it uses the weights as they were when it was made', () =>
  expectAsOnCpu(() => {
    const [x, start] = inputs();
    const kernel = tf.variable(start);
    const {value} = tf.valueAndGrad((image) => {
      const y = conv2d(image, kernel, SAME);
      kernel.assign(tf.zerosLike(kernel));
      return pool(y);
    })(x);
    kernel.dispose();
    return [read(value)];
  }));
