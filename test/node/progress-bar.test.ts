import {progressBar} from 'tfjs-bayes/node';

test('each stage gets a bar with an ETA, which ends at 100%', () => {
  const write = jest.spyOn(process.stderr, 'write').mockImplementation(() => true);
  const report = progressBar();
  report({stage: 'training', done: 1, total: 4, logs: {nll: 1.5, kl: 0.2}});
  report({stage: 'training', done: 4, total: 4, logs: {nll: 0.5, kl: 0.2}});
  report({stage: 'predicting', done: 7, total: Infinity});
  report({stage: 'predicting', done: 9, total: 9});
  const text = write.mock.calls.map(([chunk]) => chunk).join('');
  write.mockRestore();
  expect(text).toMatch(/training .* 25% {2}ETA .* nll 1.500/);
  expect(text).toMatch(/training .* 100% .* nll 0.5000/);
  expect(text).toMatch(/predicting 7[^]*predicting 9/);
});

test.each([
  [598, '9m58s'],
  [7190, '1h59m'],
])('an ETA of %i s reads %s', (seconds, shown) => {
  jest.useFakeTimers();
  const write = jest.spyOn(process.stderr, 'write').mockImplementation(() => true);
  const report = progressBar();
  report({stage: 'training', done: 0, total: seconds + 1});
  jest.advanceTimersByTime(1000);
  report({stage: 'training', done: 1, total: seconds + 1});
  jest.advanceTimersByTime(10_000);
  const text = write.mock.calls.map(([chunk]) => chunk).join('');
  report({stage: 'training', done: seconds + 1, total: seconds + 1});
  write.mockRestore();
  jest.useRealTimers();
  expect(text).toContain(`ETA ${shown}`);
});
