import {appendFileSync, mkdtempSync, readFileSync, rmSync, writeFileSync} from 'node:fs';
import {tmpdir} from 'node:os';
import {join} from 'node:path';
import * as sbi from 'tfjs-bayes/sbi';
import {simulationStore} from '../../src/node/simulation-store';
import {expectClose} from '../support/close';
import {BRIEF, gaussian, listening, SMALL, summarize} from './models';

const root = mkdtempSync(join(tmpdir(), 'stored runs '));
afterAll(() => rmSync(root, {recursive: true}));

test.each(['nle', 'npe'])(
  '%s finds a posterior a hundredth as wide as the prior',
  async (method) => {
    // At θ = 3 the slope is 1.27, so the posterior is about N(3, (0.07 / 1.27)²).
    const simulator = ([t], rng) => [t + 0.01 * t ** 3 + 0.07 * rng.normal()];
    const options = {...SMALL, count: 1000, method};
    const trained = await sbi.sequential(sbi.boxUniform(-10, 10), simulator, [3.27], options);
    const posterior = sbi.posteriorFromJSON(JSON.stringify(trained));
    const {warnings, options: listen} = listening();
    const {mean, std} = summarize(await posterior.sample([3.27], {seed: 1, ...listen}));
    expectClose(mean, 3, {absolute: 0.03});
    expectClose(std, 0.07 / 1.27, {relative: 0.25});
    expect(warnings).toEqual([]);
    await posterior.logProb([0], [3], listen);
    expect(warnings).toEqual([expect.stringContaining('another observation')]);
  },
);

test('a run that was killed goes on from its file, to the same posterior', async () => {
  const [path, simulator] = [join(root, 'new', 'runs.jsonl'), jest.fn(gaussian.simulator)];
  const run = (more) =>
    sbi.sequential(gaussian.prior, simulator, [1, 1], {...BRIEF, count: 90, rounds: 3, ...more});
  const whole = await run({concurrency: 4});
  simulator.mockClear();
  const onProgress = ({stage, done}) =>
    stage === 'simulating' && done === 45 && Promise.reject(new Error('killed'));
  await expect(run({store: simulationStore(path), onProgress})).rejects.toThrow('killed');
  appendFileSync(path, '\n{"key":"run 45","value":{"the');
  for (let again = 0; again < 2; again++) {
    expect((await run({store: simulationStore(path)})).toJSON()).toEqual(whole.toJSON());
    expect(simulator).toHaveBeenCalledTimes(90);
  }
  await expect(run({store: simulationStore(path), rounds: 2})).rejects.toThrow('its rounds was 3');
});

test('a file that is not a store is refused and left alone', async () => {
  const path = join(root, 'notes.txt');
  writeFileSync(path, 'notes');
  const options = {count: 1, store: simulationStore(path)};
  await expect(sbi.simulate(gaussian.prior, () => 1, options)).rejects.toThrow('not a file of');
  expect(readFileSync(path, 'utf8')).toBe('notes');
});

test('mistakes are refused before the budget is spent', async () => {
  const simulator = jest.fn(gaussian.simulator);
  const run = (x, options) =>
    sbi.sequential(gaussian.prior, simulator, x, {count: 100, ...options});
  await expect(run([1, 1], {rounds: 10})).rejects.toThrow('at least 20 for each');
  await expect(run([1, 1], {bins: 0})).rejects.toThrow('bins must be');
  await expect(run(Array(60).fill(1), {method: 'nle'})).rejects.toThrow('60 features and 100');
  await expect(run([1, 1, 1])).rejects.toThrow('x has shape [3]');
  expect(simulator).toHaveBeenCalledTimes(1);
});

test('a first round that leaves nothing to train on says why its runs failed', async () => {
  const run = sbi.sequential(gaussian.prior, () => Promise.reject('no disk'), [1, 1], {count: 100});
  await expect(run).rejects.toThrow(/25 of the first round's 25 runs failed.*no disk/);
});
