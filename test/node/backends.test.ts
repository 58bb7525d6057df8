import {existsSync} from 'node:fs';
import util from 'node:util';

const [GPU, NATIVE, WASM] = ['node-gpu', 'node', 'backend-wasm'].map(
  (n) => `@tensorflow/tfjs-${n}`,
);

const absent = (name) => () => {
  throw Object.assign(new Error(`Cannot find module '${name}'`), {code: 'MODULE_NOT_FOUND'});
};
const broken = () => {
  throw new Error('The Node.js native addon module can not be found.\nPlease run a command.');
};

/** A stand-in for tfjs-node, whose one op calls the `util` helpers that the real ones do. */
function native(add = (value) => (util.isNullOrUndefined(value) || util.isArray(value) ? 0 : 2)) {
  return () => {
    const tf = jest.requireActual('@tensorflow/tfjs-core');
    const {MathBackendCPU} = jest.requireActual('@tensorflow/tfjs-backend-cpu');
    const backend = Object.assign(new MathBackendCPU(), {firstUse: false});
    tf.registerBackend('tensorflow', () => backend, 3);
    const kernelFunc = ({inputs}) => backend.makeTensorInfo([], 'float32', [add(inputs.a)]);
    tf.registerKernel({kernelName: tf.Add, backendName: 'tensorflow', kernelFunc});
    return {};
  };
}

let warn;

/** The library as a new process would load it, with these packages in place of the real ones. */
function freshWith(packages = {}) {
  jest.resetModules();
  delete globalThis._tfGlobals;
  delete globalThis._tfengine;
  jest.dontMock(WASM);
  const all = {[GPU]: absent(GPU), [NATIVE]: absent(NATIVE), ...packages};
  for (const [name, factory] of Object.entries(all)) {
    // Once another suite has resolved an installed package, jest ignores a virtual mock of it.
    jest.doMock(name, factory, {virtual: !existsSync(`${__dirname}/../../node_modules/${name}`)});
  }
  const tf = jest.requireActual('@tensorflow/tfjs-core');
  jest.requireActual('@tensorflow/tfjs-backend-cpu');
  tf.findBackend('cpu').firstUse = false;
  warn = jest.spyOn(console, 'warn').mockImplementation(() => {});
  return {tf, ...jest.requireActual('../../src/node/backends')};
}

afterEach(() => jest.restoreAllMocks());

const warnings = () => warn.mock.calls.join('\n');

test('without tfjs-node it takes wasm in silence, and a convolution trains there', async () => {
  const {tf, useFastestBackend} = freshWith();
  expect([await useFastestBackend(), tf.getBackend(), warnings()]).toEqual(['wasm', 'wasm', '']);
  jest.requireActual('@tensorflow/tfjs-layers');
  // The stock backend has no kernel gradient, and misses the maximum of a negative window.
  const x = tf.tensor4d([-3, -1, -4, -2], [1, 2, 2, 1]);
  const f = (kernel) => tf.maxPool(tf.conv2d(x, kernel, 1, 'same'), 2, 2, 'valid');
  expect([
    ...tf
      .grad(f)(tf.ones([1, 1, 1, 1]))
      .dataSync(),
  ]).toEqual([-1]);
});

test('tfjs-node-gpu comes before tfjs-node, and that before wasm', async () => {
  const unused = jest.fn();
  const withGpu = freshWith({[GPU]: native(), [NATIVE]: unused});
  expect(await withGpu.useFastestBackend()).toBe('tensorflow');
  expect(await freshWith({[NATIVE]: native(), [WASM]: unused}).useFastestBackend()).toBe(
    'tensorflow',
  );
  expect(unused).not.toHaveBeenCalled();
});

test.each([
  ['fails to load', broken, /tfjs-node is installed but does not work: .*not be found\.$/],
  ['lacks a dependency', absent('adm-zip'), /does not work: Cannot find module 'adm-zip'/],
  ['fails at its first op', native(broken), /tfjs-node is installed but does not work/],
])('a tfjs-node that %s is named, and passed over', async (_, factory, message) => {
  const {tf, useBackend, useFastestBackend} = freshWith({[NATIVE]: factory});
  expect([await useFastestBackend(), tf.getBackend()]).toEqual(['wasm', 'wasm']);
  expect(warnings()).toMatch(message);
  await expect(useBackend('tensorflow')).rejects.toThrow(message);
  expect([tf.getBackend(), tf.add(1, 2).arraySync()]).toEqual(['wasm', 3]);
});

test('with plain JavaScript alone it says what to install', async () => {
  const {useFastestBackend} = freshWith({[WASM]: absent(WASM)});
  expect(await useFastestBackend()).toBe('cpu');
  expect(warnings()).toContain(`npm install ${WASM}`);
});

test('a missing or unknown backend is refused, and the one in use stays', async () => {
  const {tf, useBackend} = freshWith();
  await tf.setBackend('cpu');
  await expect(useBackend('tensorflow')).rejects.toThrow(`Run \`npm install ${NATIVE}\``);
  await expect(useBackend('webgl')).rejects.toThrow(/tensorflow.*wasm.*cpu.*webgl/);
  expect(tf.getBackend()).toBe('cpu');
});

test('tfjs-node runs where Node has dropped util.isNullOrUndefined, as from version 23', async () => {
  const {isNullOrUndefined, isArray} = util;
  delete util.isNullOrUndefined;
  delete util.isArray;
  try {
    const {tf, useBackend} = freshWith({[NATIVE]: native()});
    await useBackend('tensorflow');
    expect(tf.add(1, 1).arraySync()).toBe(2);
    expect([null, undefined, 0].map(util.isNullOrUndefined)).toEqual([true, true, false]);
  } finally {
    Object.assign(util, isNullOrUndefined && {isNullOrUndefined, isArray});
  }
});
