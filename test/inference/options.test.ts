import {nuts} from 'tfjs-bayes/inference';
import {windowLengths} from '../../src/inference/mcmc/warmup';
import {binomial, gaussian, silenceWarnings} from './targets';

silenceWarnings();

const unit = gaussian([0], [1]);

test('progress reaches its total, and a signal stops the run', async () => {
  const events = [];
  await nuts(unit, {
    initial: [0],
    chains: 2,
    warmup: 150,
    samples: 50,
    onProgress: (p) => events.push(p),
  });
  const last = events.findLast((event) => event.stage === 'sampling');
  expect(last).toEqual({stage: 'sampling', done: 400, total: 400});
  const controller = new AbortController();
  setTimeout(() => controller.abort(new Error('enough')));
  const endless = nuts(unit, {initial: [0], warmup: 1e9, signal: controller.signal});
  await expect(endless).rejects.toThrow('enough');
});

test('windows fill the warm-up exactly', () => {
  expect(windowLengths(500)).toEqual([10, 20, 40, 80, 275, 75]);
  for (let n = 0; n < 300; n++) expect(windowLengths(n).reduce((a, b) => a + b)).toBe(n);
});

test('no warm-up and a single draw still give a result', async () => {
  const result = await nuts(unit, {initial: [0], warmup: 0, samples: 1, seed: 1});
  expect(result.samples.flat(2).filter(Number.isFinite)).toHaveLength(4);
  expect(result.rHat).toEqual([Infinity]);
});

test.each([
  [{}, /initial must be/],
  [{initial: [NaN]}, /initial\[0\] is NaN/],
  [{initial: [0], bounds: [[0, 1]]}, /initial\[0\] must be strictly inside/],
  [{initial: [0.5], bounds: [0, 1]}, /bounds must be one \[low, high\]/],
  [{initial: [[0], [1]], chains: 3}, /chains must be the number of rows/],
  [{initial: [0], samples: 0}, /samples must be a positive integer/],
  [{initial: [0], samples: 1e9}, /chains × samples × parameters must be at most/],
  [{initial: [0], draws: 5}, /unknown option 'draws'/],
  [{initial: [0], seed: 0.5}, /seed must be an integer/],
])('%j is refused', (options, message) => expect(nuts(unit, options)).rejects.toThrow(message));

test('a malformed target is refused', async () => {
  await expect(nuts({}, {initial: [0]})).rejects.toThrow(/the target must be/);
  await expect(nuts(binomial, {initial: [0.1, 0.2]})).rejects.toThrow(/array of length 2/);
});
