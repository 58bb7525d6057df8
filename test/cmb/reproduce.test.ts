import fs from 'node:fs';
import {tmpdir} from 'node:os';
import {join} from 'node:path';
import {run} from '../../examples/cmb/reproduce/command';

const root = fs.mkdtempSync(join(tmpdir(), 'cmb reproduce '));
afterAll(() => fs.rmSync(root, {recursive: true}));

test('a probe takes the steps asked for on both networks, and writes nothing', async () => {
  const log = jest.spyOn(console, 'log').mockImplementation(() => {});
  await run([...'--preset smoke --probe 2 --backend wasm --out'.split(' '), join(root, 'probe')]);
  const line = (name) => [
    expect.stringMatching(`^Flipout, ${name}: 2 steps of [^]* \\d\\S* h to score`),
  ];
  expect(log.mock.calls).toEqual([line('VGG'), line('AlexNet')]);
  expect(fs.existsSync(join(root, 'probe'))).toBe(false);
});

test.each([
  ['', /needs either --preset/],
  ['--preset desktop', /--preset must be one of paper, table1, pixels, laptop, smoke/],
  ['--preset smoke --shard 0/2', /--shard must be i\/n with 1 ≤ i ≤ n, got '0\/2'/],
  ['--preset smoke --shard 3/2', /--shard must be/],
  ['--from package.json', /package.json is not a results.json/],
])('reproduce refuses "%s"', async (line, message) => {
  await expect(run(line.split(' ').filter(Boolean))).rejects.toThrow(message);
});
