import {Reporter} from '../../src/core/progress';
import {warner} from '../../src/core/warnings';

const progress = {stage: 'testing', done: 1, total: 2};
const reject = () => Promise.reject(new Error('the callback failed'));

afterEach(() => jest.restoreAllMocks());

test('a rejected onProgress rejects the report', async () => {
  const reporter = new Reporter('call', {onProgress: reject});
  await expect(reporter.report(progress)).rejects.toThrow('the callback failed');
});

test('a rejected onWarning rejects the next report', async () => {
  const reporter = new Reporter('call', {onWarning: reject});
  reporter.warn('careful');
  await new Promise((resolve) => setTimeout(resolve));
  await expect(reporter.report(progress)).rejects.toThrow('the callback failed');
});

test('warnings go to the console by default, and when a synchronous call cannot deliver them', async () => {
  const printed = jest.spyOn(console, 'warn').mockImplementation(() => {});
  warner('call', {})('first');
  warner('call', {onWarning: reject})('second');
  await new Promise((resolve) => setTimeout(resolve));
  expect(printed.mock.calls.map(([message]) => message)).toEqual(['call: first', 'call: second']);
});
