import {spawn} from 'node:child_process';
import {once} from 'node:events';
import fs from 'node:fs';
import {tmpdir} from 'node:os';
import {join} from 'node:path';
import {setTimeout} from 'node:timers/promises';
import {run} from '../../examples/cmb/reproduce/command';
import {cell, idOf, planOf} from '../../examples/cmb/reproduce/plan';
import {PRESETS} from '../../examples/cmb/reproduce/presets';
import {readResults} from '../../examples/cmb/reproduce/results';

const repository = join(__dirname, '../..');
const root = fs.mkdtempSync(join(tmpdir(), 'cmb reproduce '));
afterAll(() => fs.rmSync(root, {recursive: true}));

function start(folder, ...flags) {
  const command = [
    'examples/cmb/cli/main.ts',
    'reproduce',
    '--preset',
    'smoke',
    '--backend',
    'wasm',
  ];
  const args = ['--import', 'tsx', ...command, '--out', join(root, folder), ...flags];
  return spawn(process.execPath, args, {cwd: repository, stdio: 'ignore'});
}
const finish = async (...args) => expect(await once(start(...args), 'exit')).toEqual([0, null]);

function withoutTimes(folder) {
  const results = readResults(join(root, folder, 'results.json'));
  for (const outcome of Object.values(results.runs)) outcome.seconds = 0;
  return results;
}

describe('the smoke preset', () => {
  beforeAll(() => finish('whole'));

  test('writes every table and figure into one page that needs nothing else', () => {
    const page = fs.readFileSync(join(root, 'whole', 'report.html'), 'utf8');
    for (const number of ['I', 'II', 'III', 'IV', 'VI'])
      expect(page).toContain(`<h2>Table ${number}:`);
    expect(page).toContain('<h2>Tables V and VII:');
    const numbers = fs
      .readdirSync(join(root, 'whole', 'figures'))
      .map((name) => parseInt(name.slice(3)));
    expect([...new Set(numbers)]).toEqual([2, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15]);
    expect(page.match(/<svg xmlns/g)).toHaveLength(numbers.length);
    expect(page).not.toMatch(/NaN|undefined|src=|href=/);
  });

  test('gives the same results in shards, one of them killed in training', async () => {
    const victim = start('parts', '--shard', '1/2');
    const exit = once(victim, 'exit');
    const runs = join(root, 'parts', 'runs');
    const checkpoint = join(
      runs,
      `${idOf(cell('vgg', 'flipout'))}.checkpoint`,
      'training/checkpoint.json',
    );
    while (!fs.existsSync(checkpoint) && victim.exitCode === null) await setTimeout(2);
    victim.kill('SIGKILL');
    expect(await exit).toEqual([null, 'SIGKILL']);

    await finish('parts', '--shard', '1/2');
    expect(fs.readdirSync(runs).filter((name) => name.endsWith('.json'))).toHaveLength(
      planOf(PRESETS.smoke).runs.length / 2,
    );
    expect(fs.existsSync(join(root, 'parts', 'report.html'))).toBe(false);
    await finish('parts', '--shard', '2/2');
    expect(withoutTimes('parts')).toEqual(withoutTimes('whole'));
  });

  test('does not mix with a run of another seed', async () => {
    const args = [
      '--preset',
      'smoke',
      '--seed',
      '1',
      '--backend',
      'wasm',
      '--out',
      join(root, 'whole'),
    ];
    await expect(run(args)).rejects.toThrow(/holds a run whose seed is 0, not 1/);
  });
});
