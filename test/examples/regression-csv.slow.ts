import {execFileSync} from 'node:child_process';
import {readFileSync, writeFileSync} from 'node:fs';
import {join} from 'node:path';
import {Rng} from 'tfjs-bayes';
import {temporaryDirectories} from '../support/models';

const folder = temporaryDirectories()();

test('finds a known line and its noise, and predicts the row without a target', () => {
  const rng = new Rng(1);
  const rows = Array.from({length: 600}, () => {
    const size = 50 + 100 * rng.uniform();
    return `${size},${3000 * size + 20_000 * rng.normal()}`;
  });
  const path = join(folder, 'data.csv');
  writeFileSync(path, ['size,price', ...rows, '100,-200'].join('\n'));
  const script = ['--import', 'tsx', 'examples/regression-csv.ts', path, '--missing', '-200'];
  script.push('--out', folder);
  const output = execFileSync(process.execPath, script, {encoding: 'utf8', stdio: 'pipe'});
  const [row, mean, std] = output.trim().split('\n').at(-1).trim().split(/\s+/).map(Number);
  expect(row).toBe(602);
  expect(Math.abs(mean - 3e5)).toBeLessThan(6000);
  expect(Math.abs(std / 20_000 - 1)).toBeLessThan(0.25);
  const [header, ...tested] = readFileSync(join(folder, 'predictions.csv'), 'utf8')
    .trim()
    .split('\n');
  expect([header, tested.length]).toEqual(['row,actual,predicted,std,aleatoric,epistemic', 90]);
  expect(readFileSync(join(folder, 'predictions.svg'), 'utf8')).toContain('Predicted price');
});
