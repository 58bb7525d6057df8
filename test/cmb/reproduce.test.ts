import fs from 'node:fs';
import {tmpdir} from 'node:os';
import {join} from 'node:path';
import {run} from '../../examples/cmb/commands/reproduce';
import {reportFiles} from '../../examples/cmb/reproduce/report/write';
import {readResults} from '../../examples/cmb/reproduce/results';

const repository = join(__dirname, '../..');
const root = fs.mkdtempSync(join(tmpdir(), 'cmb reproduce '));
afterAll(() => fs.rmSync(root, {recursive: true}));

test('a probe takes the steps asked for on both networks, and writes nothing', async () => {
  const log = jest.spyOn(console, 'log').mockImplementation(() => {});
  await run([...'--preset smoke --probe 2 --backend wasm --out'.split(' '), join(root, 'probe')]);
  const line = (name) => [
    expect.stringMatching(
      new RegExp(`^Flipout, ${name}: NLL from \\d.* in 2 steps[^]* h to score`),
    ),
  ];
  expect(log.mock.calls).toEqual([line('VGG'), line('AlexNet')]);
  expect(fs.existsSync(join(root, 'probe'))).toBe(false);
});

test.each([
  ['', /needs either --preset/],
  ['--preset desktop', /--preset must be one of paper, pixels, laptop, smoke/],
  ['--preset smoke --shard 0/2', /--shard must be i\/n with 1 ≤ i ≤ n, got '0\/2'/],
  ['--preset smoke --shard 3/2', /--shard must be/],
  ['--from package.json', /package.json is not a results.json/],
])('reproduce refuses "%s"', async (line, message) => {
  await expect(run(line.split(' ').filter(Boolean))).rejects.toThrow(message);
});

test('the committed report is what its results give', () => {
  const folder = join(repository, 'docs/reproduction');
  const files = reportFiles(readResults(join(folder, 'results.json')));
  for (const [path, text] of Object.entries(files)) {
    if (path !== 'report.html') expect(fs.readFileSync(join(folder, path), 'utf8')).toBe(text);
  }
});
