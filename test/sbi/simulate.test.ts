import * as tf from '@tensorflow/tfjs';
import * as sbi from 'tfjs-bayes/sbi';
import {leakedBy, onWasm} from '../support/backends';
import {gaussian, listening, simulate} from './models';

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
