import {execFileSync} from 'node:child_process';
import {readFileSync} from 'node:fs';
import {join} from 'node:path';

const ROOT = join(__dirname, '../..');

/** What an example prints, and the figure that it says it wrote. */
function run(name) {
  const script = ['--import', 'tsx', `examples/${name}.ts`];
  const output = execFileSync(process.execPath, script, {
    cwd: ROOT,
    encoding: 'utf8',
    stdio: 'pipe',
  });
  return {output, figure: readFileSync(join(ROOT, /^Wrote (.*)$/m.exec(output)[1]), 'utf8')};
}

const numbers = (text, pattern) => Array.from(text.matchAll(pattern), (match) => Number(match[1]));

test("the forecast's 90% intervals hold, and widen with the horizon", () => {
  const {output, figure} = run('forecast');
  const shares = numbers(output, /([\d.]+)% hold/g);
  expect(shares.map((share) => Math.abs(share - 90) < 5)).toEqual([true, true, true, true]);
  const widths = numbers(output, /(\d+) kW wide/g);
  expect(widths).toEqual(widths.toSorted((a, b) => a - b));
  // The load's own 90% range, which ignores the past, is about 300 kW.
  expect(widths[3]).toBeLessThan(150);
  expect(figure).not.toContain('NaN');
});

test('the U-Net finds the discs, and doubts more on images of a new kind', () => {
  const {output, figure} = run('segmentation');
  expect(numbers(output, /([\d.]+)% of pixels/g)[0]).toBeGreaterThan(98);
  const [familiar, striped] = numbers(output, /([\d.]+) nats/g);
  expect(striped).toBeGreaterThan(2 * familiar);
  expect(figure).not.toContain('NaN');
});
