// `npm test` runs cpu and wasm. `CONFORMANCE=all` runs every target, and one that cannot start fails.
import {spawnSync} from 'node:child_process';
import {join} from 'node:path';
import {callInPage} from '../browser/bundle';
import {expectClose} from '../support/close';
import {FAULTS} from './faults';
import {CLIP_NORM, EXAMPLES} from './problem';
import {reference} from './reference';

/** The process must also exit by itself. */
function inNode(backend, env = {}) {
  const args = ['--import', 'tsx', join(__dirname, 'in-node.ts'), backend];
  const {status, signal, stderr, output} = spawnSync(process.execPath, args, {
    stdio: ['ignore', 'ignore', 'pipe', 'pipe'],
    env: {...process.env, ...env},
    timeout: 500_000,
  });
  if (status !== 0) throw new Error(`The process ended with ${signal ?? status}: ${stderr}`);
  return JSON.parse(output[3]);
}

const inPage = (...args) => callInPage(join(__dirname, 'in-page.ts'), ...args);
const inChromium = (backend) => inPage('run', backend);

const TARGETS = {
  cpu: ['cpu', inNode],
  wasm: ['wasm', inNode],
  'wasm-without-addon': ['wasm', (backend) => inNode(backend, {TFJS_BAYES_ENGINE: 'wasm'})],
  'tfjs-node': ['tensorflow', inNode],
  'node-webgpu': ['webgpu', inNode],
  'threaded-wasm': ['wasm', inChromium],
  webgl: ['webgl', inChromium],
  webgpu: ['webgpu', inChromium],
};

const wanted = process.env.CONFORMANCE ?? 'cpu,wasm';
const references = {before: reference('average'), after: reference('max')};

describe.each(wanted === 'all' ? Object.keys(TARGETS) : wanted.split(','))('%s', (target) => {
  if (!TARGETS[target])
    throw new Error(`CONFORMANCE takes all, or some of ${Object.keys(TARGETS)}.`);
  const [backend, run] = TARGETS[target];
  let found;
  beforeAll(async () => (found = await run(backend)));

  test('is the backend that ran', () => {
    expect(found.backend).toBe(backend);
    if (target === 'threaded-wasm') expect(found.threads).toBe(2);
  });

  describe.each(['before', 'after'])('%s accelerate()', (phase) => {
    const exact = references[phase];
    const network = () => found[phase].network;

    test('the loss', () => expectClose(network().loss, exact.loss, {relative: 1e-5}));

    test('the gradients', () => {
      expectClose(network().gradients, exact.gradients, {absolute: 2e-5, relative: 1e-4});
      expect(network().gradients[1][0] * EXAMPLES).toBeCloseTo(-1, 3);
    });

    test('the KL', () => expectClose(network().kl, exact.kl, {relative: 1e-5}));

    test('the synchronous KL is right, or refused on WebGPU', () => {
      const {klAtOnce} = network();
      if (backend === 'webgpu' && typeof klAtOnce === 'string')
        expect(klAtOnce).toContain('klDivergenceAsync');
      else expectClose(klAtOnce, exact.kl, {relative: 1e-5});
    });

    test('one clipped step of fit', () => {
      const {loss, step} = network().fit;
      expectClose(loss, exact.fit.loss, {relative: 1e-5});
      // A weight of −17 is stored to 1e-6.
      expectClose(step, exact.fit.step, {absolute: 1e-6, relative: 1e-4});
      expectClose(Math.hypot(...step), CLIP_NORM, {absolute: 0, relative: 1e-3});
    });

    test('the predictions', () =>
      expectClose(Object.values(network().prediction), Object.values(exact.prediction)));

    test('renormalization at a large offset', () =>
      expectClose(found[phase].offset, [0, 1], {absolute: 1e-3}));
  });

  test('tf.js still has the faults that src/tfjs/mends is for, and no others of the list', () => {
    const known = Object.keys(FAULTS).filter((name) => FAULTS[name][0].includes(backend));
    expect(found.before.faults).toEqual(known);
  });

  test("accelerate() mends them, but for wasm's log1p", () => {
    expect(found.after.faults).toEqual(backend === 'wasm' ? ['log1p near 0'] : []);
  });

  if (backend === 'webgpu') {
    test('an error on the GPU makes the read reject', () =>
      expect(found.oversized).toMatch(/^WebGPU failed.*buffer size/i));
  }

  if (backend === 'webgl') {
    test('half precision is refused by name', async () => {
      expect(await inPage('runInHalfPrecision')).toEqual(
        Array(3).fill(expect.stringContaining('half precision')),
      );
    });
  }
});
