import fs from 'node:fs';
import {tmpdir} from 'node:os';
import {join} from 'node:path';
import {run} from '../../examples/cmb/cli/pixels';
import {run as rescore} from '../../examples/cmb/cli/rescore';

jest.mock('tfjs-bayes/node', () => ({
  ...jest.requireActual('tfjs-bayes/node'),
  progressBar: () => () => {},
}));
const log = jest.spyOn(console, 'log').mockImplementation(() => {});

const root = fs.mkdtempSync(join(tmpdir(), 'cmb pixels '));
afterAll(() => fs.rmSync(root, {recursive: true}));

test.each([
  ['spectrogram', 0.3],
  ['alexnet', 0.8],
])('a short run of %s on small cut-outs beats guessing, which scores 1', async (network, most) => {
  const out = join(root, network);
  const flags = '--size 80 --epochs 2 --steps-per-epoch 150 --test-maps 100'.split(' ');
  await run([...flags, '--network', network, '--out', out]);
  const {test} = JSON.parse(fs.readFileSync(join(out, 'results.json'), 'utf8'));
  expect(test.calibrated.summedMse).toBeLessThan(most);
});

test('the shipped network comes near the exact posterior on fresh maps', async () => {
  await rescore(['--maps', '200', '--seed', '7']);
  const [, mse, nll] = /after calibration +(\S+) +(\S+)/.exec(log.mock.lastCall[0]).map(Number);
  expect(mse).toBeLessThan(0.02);
  expect(nll).toBeLessThan(-5.4);
});
