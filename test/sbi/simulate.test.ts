import * as tf from '@tensorflow/tfjs';
import * as sbi from 'tfjs-bayes/sbi';
import {leakedBy, onWasm} from '../support/backends';
import {gaussian, listening, QUIET, simulate} from './models';

const {prior} = gaussian;
onWasm();

test('a seed fixes the runs, and a larger count extends a smaller one', async () => {
  const [few, many, other] = [
    await simulate(gaussian, 5, 0),
    await simulate(gaussian, 9, 0),
    await simulate(gaussian, 5, 1),
  ];
  expect(many.x.slice(0, 5)).toEqual(few.x);
  expect(other.x).not.toEqual(few.x);
});

test('10 failures in 100 leave 90 aligned pairs, and are reported', async () => {
  let run = 0;
  const simulator = async ([a, b]) => {
    if (++run % 20 === 0) throw new Error('solver diverged');
    return [run % 10 === 0 ? NaN : 2 * a, b];
  };
  const {warnings, options} = listening();
  const data = await sbi.simulate(prior, simulator, {count: 100, seed: 1, ...options});
  expect([data.theta.length, data.failed]).toEqual([90, 10]);
  expect(data.x).toEqual(data.theta.map(([a, b]) => [2 * a, b]));
  expect(data.failures[1].reason).toBe('it threw Error: solver diverged');
  expect(warnings).toEqual([expect.stringContaining('10 of 100 runs failed')]);
});

test('a broken simulator is an error that comes early', async () => {
  const simulator = jest.fn(() => JSON.parse('{'));
  await expect(sbi.simulate(prior, simulator, {count: 1e6})).rejects.toThrow(
    /all 1000 runs .* threw SyntaxError/,
  );
  expect(simulator).toHaveBeenCalledTimes(1000);
});

test('a simulator may reuse its buffer and change its argument', async () => {
  const buffer = new Float64Array(1);
  const simulator = (theta) => buffer.fill(theta.pop());
  const data = await sbi.simulate(prior, simulator, {count: 3, seed: 1});
  expect(data.x).toEqual(data.theta.map(([, b]) => [b]));
});

test('numbers and tensors become arrays', async () => {
  expect((await sbi.simulate(prior, () => 4, {count: 1})).x).toEqual([[4]]);
  const leaked = await leakedBy(async () => {
    const {x} = await sbi.simulate(prior, () => tf.ones([1, 2]), {count: 2});
    expect(x).toEqual([[[1, 1]], [[1, 1]]]);
  });
  expect(leaked).toBe(0);
});

test('bad input is refused', async () => {
  let length = 0;
  const growing = () => new Array(++length).fill(0);
  await expect(sbi.simulate(prior, growing, {count: 5})).rejects.toThrow(
    'run 1 returned shape [2], but the first returned [1]',
  );
  await expect(sbi.simulate(prior, () => {}, {count: 5})).rejects.toThrow(
    'the output of run 0 must be',
  );
  await expect(sbi.simulate(prior, growing, {count: 1e12})).rejects.toThrow('count must be');
  await expect(sbi.simulate(prior, growing, {n: 5})).rejects.toThrow("unknown option 'n'");
});

test('it can be cancelled', async () => {
  const controller = new AbortController();
  const onProgress = ({done}) => done === 3 && controller.abort(new Error('enough'));
  const options = {count: 1e6, signal: controller.signal, onProgress};
  await expect(sbi.simulate(prior, () => 1, options)).rejects.toThrow('enough');
});

test('outputs that would exhaust memory are refused after one run', async () => {
  const simulator = jest.fn(() => new Array(256).fill(new Float32Array(256)));
  await expect(sbi.simulate(prior, simulator, {count: 1e6})).rejects.toThrow(
    /shape \[1000000, 256, 256\] and need .* GB/,
  );
  expect(simulator).toHaveBeenCalledTimes(1);
});

describe('a slow simulator', () => {
  /** It ends out of order, fails now and then, and counts its runs. */
  function slow() {
    const counts = {started: 0, active: 0, most: 0};
    const simulator = async ([a], rng) => {
      counts.started++;
      counts.most = Math.max(counts.most, ++counts.active);
      await new Promise((resolve) => setTimeout(resolve, 3 * rng.uniform()));
      counts.active--;
      return a > 1 ? NaN : a + rng.normal();
    };
    return {counts, simulator};
  }
  const options = {count: 40, seed: 1, ...QUIET};
  let whole;
  beforeAll(async () => {
    whole = await sbi.simulate(prior, slow().simulator, options);
  });

  test('gives the same result at any concurrency', async () => {
    const {counts, simulator} = slow();
    expect(await sbi.simulate(prior, simulator, {...options, concurrency: 7})).toEqual(whole);
    expect(counts.most).toBe(7);
    const buffer = [0];
    const reusing = await sbi.simulate(prior, ([a]) => buffer.fill(a), {
      ...options,
      concurrency: 7,
    });
    expect(reusing.x).toEqual(reusing.theta.map(([a]) => [a]));
  });

  test('goes on after an abort without making any run twice, and remembers its seed', async () => {
    const [{counts, simulator}, store, controller] = [slow(), new Map(), new AbortController()];
    const onProgress = ({done}) => done === 15 && controller.abort(new Error('enough'));
    const first = {...options, store, concurrency: 4, signal: controller.signal, onProgress};
    await expect(sbi.simulate(prior, simulator, first)).rejects.toThrow('enough');
    expect(counts.started).toBeLessThan(20);
    expect(await sbi.simulate(prior, simulator, {count: 40, store, ...QUIET})).toEqual(whole);
    expect(counts.started).toBe(40);
  });

  test("tries again a run that threw, and refuses another call's store", async () => {
    const [store, {simulator}] = [new Map(), slow()];
    const crashing = (theta, rng) => (theta[1] > 0 ? JSON.parse('{') : simulator(theta, rng));
    await sbi.simulate(prior, crashing, {...options, store});
    expect(await sbi.simulate(prior, simulator, {...options, store})).toEqual(whole);
    await expect(sbi.simulate(prior, simulator, {...options, store, seed: 2})).rejects.toThrow(
      'its seed was 1, not 2',
    );
    await expect(sbi.simulate(sbi.normal(5, 1), simulator, {...options, store})).rejects.toThrow(
      'its prior drew',
    );
  });
});
