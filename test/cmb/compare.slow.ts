import fs from 'node:fs';
import {tmpdir} from 'node:os';
import {join} from 'node:path';
import {run} from '../../examples/cmb/compare/command';

jest.mock('tfjs-bayes/node', () => ({
  ...jest.requireActual('tfjs-bayes/node'),
  progressBar: () => () => {},
}));
jest.spyOn(console, 'log').mockImplementation(() => {});

const out = fs.mkdtempSync(join(tmpdir(), 'cmb compare '));
afterAll(() => fs.rmSync(out, {recursive: true}));

test('on small maps the exact posterior wins, and a second run keeps what the first finished', async () => {
  const args = [...'--size 64 --budget 0.003 --test-maps 12 --backend wasm --out'.split(' '), out];
  await run([...args, '--only', 'exact']);
  const finishedAt = () => fs.statSync(join(out, 'exact/outcome.json')).mtimeMs;
  const first = finishedAt();
  await run(args);
  expect(finishedAt()).toBe(first);

  const {scores} = JSON.parse(fs.readFileSync(join(out, 'results.json'), 'utf8'));
  const exact = scores.pop();
  // The Fisher limit at this size is about 0.13 and −2.4.
  expect(exact.summedMse).toBeLessThan(0.3);
  expect(exact.nll).toBeLessThan(-1.5);
  expect(scores.map(({name, fromExact}) => [name, fromExact.width > 1])).toEqual([
    ['pixels', true],
    ['bands', true],
    ['npe', true],
  ]);
  // Guessing scores 1.
  for (const {summedMse} of scores.slice(1)) expect(summedMse).toBeLessThan(0.6);
  expect(fs.readFileSync(join(out, 'posteriors.svg'), 'utf8')).toContain('Exact, by NUTS');
});

test('with more maps the pixel network learns too', async () => {
  const folder = join(out, 'longer');
  const args = '--only pixels --size 64 --budget 0.06 --test-maps 100 --backend wasm --out';
  await run([...args.split(' '), folder]);
  const [pixels] = JSON.parse(fs.readFileSync(join(folder, 'results.json'), 'utf8')).scores;
  // Guessing scores 1 and 2.61.
  expect(pixels.summedMse).toBeLessThan(0.6);
  expect(pixels.nll).toBeLessThan(1);
});
