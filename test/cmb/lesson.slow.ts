import {execFileSync} from 'node:child_process';
import fs from 'node:fs';
import {join} from 'node:path';

const repository = join(__dirname, '../..');

test('the lesson learns the amplitude, with error bars that cover', () => {
  const figure = join(repository, 'runs/lesson.svg');
  fs.rmSync(figure, {force: true});
  const args = ['--import', 'tsx', 'examples/cmb/lesson.ts'];
  const text = execFileSync(process.execPath, args, {
    cwd: repository,
    encoding: 'utf8',
    stdio: 'pipe',
  });
  // Three standard errors of 1,000 maps to calibrate on and 1,000 to score on.
  expect(Math.abs(/68.3% region holds ([\d.]+)/.exec(text)[1] - 68.3)).toBeLessThan(6.3);
  expect(Math.abs(/95.5% region holds ([\d.]+)/.exec(text)[1] - 95.5)).toBeLessThan(2.8);
  // The prior's standard deviation is 8.7e-10.
  expect(Number(/A_s is .* ± (\S+),/.exec(text)[1])).toBeLessThan(3e-10);
  expect(fs.readFileSync(figure, 'utf8')).toContain('<svg');
});
