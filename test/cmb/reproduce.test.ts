import fs from 'node:fs';
import {tmpdir} from 'node:os';
import {join} from 'node:path';
import {run} from '../../examples/cmb/commands/reproduce';
import {TABLE_III} from '../../examples/cmb/reproduce/paper';
import {PRESETS} from '../../examples/cmb/reproduce/presets';
import {cell, idOf, SIZES, SWEEPS} from '../../examples/cmb/reproduce/plan';
import {claims} from '../../examples/cmb/reproduce/report/claims';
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
  ['--preset desktop', /--preset must be one of paper, laptop, smoke/],
  ['--preset smoke --shard 0/2', /--shard must be i\/n with 1 ≤ i ≤ n, got '0\/2'/],
  ['--preset smoke --shard 3/2', /--shard must be/],
  ['--from package.json', /package.json is not a results.json/],
])('reproduce refuses "%s"', async (line, message) => {
  await expect(run(line.split(' ').filter(Boolean))).rejects.toThrow(message);
});

describe('the committed report', () => {
  const folder = join(repository, 'docs/reproduction');
  const committed = () => readResults(join(folder, 'results.json'));

  test('is what its results give', () => {
    for (const [path, text] of Object.entries(reportFiles(committed()))) {
      if (path !== 'report.html') expect(fs.readFileSync(join(folder, path), 'utf8')).toBe(text);
    }
  });

  test('would find the claim about data in the paper’s own Table III', () => {
    const results = {...committed(), preset: PRESETS.paper};
    SIZES.forEach((runs, k) =>
      runs.forEach((run, i) => {
        for (const part of ['epistemic', 'aleatoric'])
          results.runs[idOf(run)][part] = TABLE_III[k][part][i];
      }),
    );
    expect(
      claims(results)
        .table.slice(-2)
        .map((row) => row[1]),
    ).toEqual(['seen', 'seen']);
  });

  /** AlexNet's coverage goes from `first` to `rest` as the rate rises, and VGG's stays too low. */
  const cover = (first, rest) => (at) => {
    const set = (run, share) => (at(run).uncalibrated.coverage[0].observed = share);
    SWEEPS.alexnetDropout.forEach((run, i) => set(run, i === 0 ? first : rest));
    SWEEPS.vggDropout.forEach((run) => set(run, 0.4));
  };

  test.each([
    [
      'Flipout is best on VGG',
      'not seen',
      (at) => (at(cell('vgg', 'reparam')).calibrated.nll = -20),
    ],
    [
      'DropConnect is worst on VGG',
      'seen',
      (at) => (at(cell('vgg', 'dropConnect')).calibrated.nll = 20),
    ],
    ['The rate calibrates Dropout on AlexNet', 'not seen', cover(0.3, 0.5)],
    ['The rate calibrates Dropout on AlexNet', 'cannot tell', cover(0.8, 0.9)],
    ['The rate calibrates Dropout on AlexNet', 'seen', cover(0.5, 0.8)],
    ['The rate does not calibrate Dropout on VGG', 'seen', cover(0.5, 0.8)],
    ['The rate does not calibrate Dropout on VGG', 'cannot tell', cover(0.3, 0.5)],
  ])('would judge “%s” as %s on other figures', (claim, verdict, change) => {
    const results = committed();
    change((run) => results.runs[idOf(run)]);
    expect(claims(results).table.find(([text]) => text === claim)[1]).toBe(verdict);
  });
});
