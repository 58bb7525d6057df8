import {spawnSync} from 'node:child_process';
import {join} from 'node:path';
import * as spectrum from '../../examples/cmb/cli/spectrum';
import * as train from '../../examples/cmb/cli/train';
import {helpText} from '../../examples/cmb/cli/flags';
import {expectClose} from '../support/close';
import camb from './camb-spectra.json';

function cmb(line) {
  const args = ['--import', 'tsx', 'examples/cmb/cli/main.ts', ...line.split(' ')];
  return spawnSync(process.execPath, args, {cwd: join(__dirname, '../..'), encoding: 'utf8'});
}

test('spectrum prints CAMB’s C_ℓ as CSV, and nothing else', () => {
  const {cosmology, cl} = camb.spectra.at(-1);
  const {omegaB, omegaCdm, aS} = cosmology;
  const {stdout, stderr, status} = cmb(
    `spectrum --omega-b ${omegaB} --omega-cdm ${omegaCdm} --a-s ${aS}`,
  );
  expect([status, stderr]).toEqual([0, '']);
  const [header, ...rows] = stdout
    .trimEnd()
    .split('\n')
    .map((row) => row.split(','));
  expect(header).toEqual(['ell', 'cl']);
  expect(rows.map(([ell]) => Number(ell))).toEqual(cl.map((_, i) => i + 2));
  expectClose(
    rows.map((row) => Number(row[1])),
    cl,
    {absolute: 0, relative: 0.005},
  );
});

test.each(['--epochs --size 32', 'spectra'])('%s fails with one line', (line) => {
  const {stdout, stderr, status} = cmb(line);
  expect([status, stdout]).toEqual([1, '']);
  expect(stderr).toMatch(/^cmb: .+\n$/);
});

test.each([
  ['--netwrok vgg', /Unknown option '--netwrok'/],
  [
    '--network resnet',
    /--network must be one of filterbank, separable, spectrogram, vgg, alexnet, got 'resnet'/,
  ],
  ['--size 64px', /--size must be an integer from 14 to 1024, got '64px'/],
  ['--maps 1e9', /--maps must be an integer from 20 to 1000000/],
  ['--epochs 0', /--epochs must be/],
  ['--seed=', /--seed must be an integer, got ''/],
  ['--field Infinity', /--field must be/],
  ['--out=', /--out must be a path/],
  ['--method dropout --rate 1', /--rate must be in \[0, 1\), got '1'/],
  ['--rate 0.1', /--rate needs --method dropout or dropConnect, got flipout/],
  ['--method dropout --rho-l2 1', /--rho-l2 needs --method flipout or reparam/],
  ['--network vgg --size 31', /--size must be at least 32 for vgg, got 31/],
  ['--network vgg --size 512', /--batch-size must be at most 8 for vgg at --size 512, got 32/],
])('training refuses %s', async (line, message) => {
  await expect(train.run(line.split(' '))).rejects.toThrow(message);
});

test.each([
  ['--omega-b 0.022 --omega-cdm 0.12', /--a-s must be .* but it is missing/],
  ['--omega-b 0.05 --omega-cdm 0.12 --a-s 2e-9', /--omega-b .*\[0.019, 0.031\], got '0.05'/],
])('spectrum refuses %s', (line, message) => {
  expect(() => spectrum.run(line.split(' '))).toThrow(message);
});

test('the help gives a flag as it is typed, with its default', () => {
  expect(helpText(train)).toMatch(/^ {2}--batch-size .*\(default 32\)$/m);
});
