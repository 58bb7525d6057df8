import {spawnSync} from 'node:child_process';
import {mkdtempSync, rmSync, writeFileSync} from 'node:fs';
import {tmpdir} from 'node:os';
import {join} from 'node:path';
import * as tf from '@tensorflow/tfjs';
import {backendInfo} from 'tfjs-bayes/node';
import {Rng} from '../../../src/core/random/rng';
import * as kernels from '../../../src/kernels';
import {SOURCE_HASH} from '../../../src/kernels/engine/module.generated';
import {openRunner, tryAddon} from '../../../src/node/backends/addon';
import {onWasm} from '../../support/backends';
import {expectClose} from '../../support/close';
import {normals, onCpu, valueAndGradients} from '../support';
import {addon, through} from './builds';

onWasm();

const folder = mkdtempSync(join(tmpdir(), 'addon-'));
afterAll(() => rmSync(folder, {recursive: true}));

/** Runs in a process of its own, which must end by itself, and returns what it prints. */
function inProcess(script, env = {}) {
  const file = join(folder, 'script.cjs');
  const entry = JSON.stringify(join(__dirname, '../../../src/node/index.ts'));
  const tsx = JSON.stringify(require.resolve('tsx/cjs'));
  writeFileSync(file, `require(${tsx}); const node = require(${entry}); ${script}`);
  const options = {env: {...process.env, TFJS_BAYES_ENGINE: '', ...env}, timeout: 120_000};
  const {status, stdout, stderr} = spawnSync(process.execPath, [file], options);
  expect({status, stderr: `${stderr}`}).toEqual({status: 0, stderr: ''});
  return JSON.parse(`${stdout}`);
}

const standIn = (hash, sets) =>
  `module.exports = {sourceHash: '${hash}', instructionSets: ${sets}, open: () => () => 0};`;

test.each([
  ['is missing', 'missing.node', undefined, /no addon at/],
  ['is damaged', 'damaged.node', 'no binary', /damaged\.node/],
  ['is out of date', 'stale.cjs', standIn('other', "['AVX2']"), /another version/],
  ['does not suit the processor', 'old.cjs', standIn(SOURCE_HASH, '[]'), /AVX2/],
  ['computes wrongly', 'wrong.cjs', standIn(SOURCE_HASH, "['AVX2']"), /self-check/],
])('wasm runs if the addon %s', (_, name, contents, fault) => {
  if (contents) writeFileSync(join(folder, name), contents);
  through()(() => {
    expect(tryAddon(2, join(folder, name))).toEqual({fault: expect.stringMatching(fault)});
    expectClose(kernels.dense(tf.ones([1, 3]), tf.ones([3, 1])), [3]);
  });
});

test('backendInfo says that another backend runs its own kernels', async () => {
  expect(await onCpu(backendInfo)).toMatchObject({backend: 'cpu', engine: 'tfjs', threads: 1});
});

test('the environment can rule the addon out, and a wrong value there is refused', () => {
  const script = `(async () => {
    const refusal = await node.useBackend('wasm').catch((error) => error.message);
    process.env.TFJS_BAYES_THREADS = '';
    await node.useBackend('wasm');
    console.log(JSON.stringify([refusal, node.backendInfo()]));
  })();`;
  expect(inProcess(script, {TFJS_BAYES_ENGINE: 'wasm', TFJS_BAYES_THREADS: 'all'})).toEqual([
    expect.stringMatching(/TFJS_BAYES_THREADS must be an integer from 1 to 64/),
    expect.objectContaining({engine: 'wasm', threads: 1, reason: 'TFJS_BAYES_ENGINE is wasm.'}),
  ]);
});

(addon ? describe : describe.skip)('the addon', () => {
  test('loads in a worker thread, and lets it and the process end', () => {
    const script = `
      const {isMainThread, parentPort, Worker} = require('node:worker_threads');
      node.useBackend('wasm').then(() => {
        if (!isMainThread) return parentPort.postMessage(node.backendInfo());
        const infos = [node.backendInfo()];
        new Worker(__filename)
          .on('message', (info) => infos.push(info))
          .on('exit', () => console.log(JSON.stringify(infos)));
      });`;
    const info = expect.objectContaining({backend: 'wasm', engine: 'native', threads: 3});
    expect(inProcess(script, {TFJS_BAYES_THREADS: '3'})).toEqual([info, info]);
  });

  test('gives the same bits on any number of threads', () => {
    const [rows, channels] = [6, 16];
    const [inputSigns, outputSigns] = [1, 2].map((seed) => new Rng(seed).signs(rows * channels));
    const geometry = {strides: [1, 1], dilations: [1, 1], padding: 'same'};
    const f = (x, mean, rho, gamma, weights) => {
      const perturbation = kernels.perturbation(rho, new Rng(3));
      const y = kernels.flipoutConv2d(
        x,
        {mean, perturbation, inputSigns, outputSigns},
        geometry,
        gamma,
      );
      const state = {
        gamma,
        beta: gamma,
        movingMean: gamma,
        movingVariance: tf.exp(gamma),
        epsilon: 1e-3,
      };
      const {output} = kernels.renormalize(y, state, {rMax: 3, dMax: 5});
      const pooled = tf.maxPool(tf.leakyRelu(output, 0.2), 2, 2, 'valid');
      const product = kernels.dense(tf.reshape(pooled, [-1, 512]), weights);
      return tf.add(product, kernels.normalKlFromRho(weights, weights, 0, 1));
    };
    const kernel = [3, 3, channels, channels];
    const inputs = [[rows, 64, 64, channels], kernel, kernel, [channels], [512, 200]].map(normals);
    const bitsOn = (threads) =>
      through(openRunner(addon, 0, threads))(() => valueAndGradients(f, inputs)).map(({values}) =>
        Buffer.from(values.buffer).toString('base64'),
      );
    const alone = bitsOn(1);
    for (const threads of [2, 7])
      expect(bitsOn(threads).map((bits, i) => bits === alone[i])).not.toContain(false);
  });

  test('refuses what is not a typed array of floats or integers', () => {
    const run = addon.open(0, 1);
    for (const buffer of [[1, 2], new Uint8Array(8), 5]) {
      expect(() => run(0, new Float64Array(1), 1, buffer)).toThrow(/typed arrays/);
    }
    expect(() => run(0, new Float64Array(1), 2)).toThrow(/typed arrays/);
    expect(() => addon.open(9, 1)).toThrow(/instruction set/);
  });
});
