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
  expect(Math.abs(/After calibration, .* holds ([\d.]+)/.exec(text)[1] - 68.3)).toBeLessThan(6.3);
  const [, , error, , withNoMap] = /A_s.*/
    .exec(text)[0]
    .match(/[\d.]+e-\d+/g)
    .map(Number);
  expect(error).toBeLessThan(withNoMap / 3);
  expect(fs.readFileSync(figure, 'utf8')).toContain('<svg');
});
