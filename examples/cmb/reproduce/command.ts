import {join} from 'node:path';
import {startBackend} from '../cli/backend';
import {claimFolder} from '../cli/files';
import {backend, choice, flag, integer, optional, path, readFlags, seed} from '../cli/flags';
import {checkWritable} from '../cli/output';
import {idOf, planOf} from './plan';
import {PRESET_NAMES, PRESETS, type Preset} from './presets';
import {readResults, savedOutcome, writeRounded} from './results';

export const usage = `Usage: npm run cmb -- reproduce --preset NAME [flags]

Trains the networks behind the paper's tables and figures, and writes results.json, tables.md with its
figures, and report.html. Run it again to go on after a stop. See docs/cmb.md.`;

function readShard(text: string) {
  const [index, count] = (/^(\d+)\/(\d+)$/.exec(text) ?? []).slice(1).map(Number);
  return index >= 1 && index <= count ? {index, count} : undefined;
}

export const flags = {
  preset: optional(choice(PRESET_NAMES, 'the scale of the runs')),
  out: optional(path('folder for the runs and the report, runs/NAME unless given')),
  shard: flag('i/n with 1 ≤ i ≤ n', readShard, 'does every nth run, from the ith', '1/1'),
  probe: optional(integer(1, 100_000, 'only times this many steps, and projects the rest')),
  from: optional(path('only writes the report, from this results.json')),
  seed,
  backend,
};

async function report(path: string, out: string): Promise<void> {
  const results = readResults(path);
  const {writeReport} = await import('./report/write');
  try {
    writeReport(results, out);
  } catch (cause) {
    throw new Error(`No report can be made from ${path}: ${(cause as Error).message}`, {cause});
  }
  console.log(`Wrote tables.md, figures/ and report.html in ${out}`);
}

export async function run(args: string[]): Promise<void> {
  const {preset: name, shard, probe: steps, from, seed, ...given} = readFlags(flags, args);
  const out = given.out ?? join('runs', name ?? 'report');
  checkWritable(out);
  if (from && !name) return report(from, out);
  if (from || !name)
    throw new Error(`reproduce needs either --preset (${flags.preset.wanted}) or --from.`);
  const preset: Preset = PRESETS[name];

  const backend = await startBackend(given.backend);
  if (steps) return (await import('./probe')).probe(steps, preset, seed);
  // Backends round differently, so a run that goes on must keep to one.
  // A study's sweeps may gain settings, which changes none of the runs that have ended.
  const study = preset.study && {...preset.study, knobs: undefined};
  claimFolder(out, {name, preset: {...preset, study}, seed, backend});
  const planned = planOf(preset).runs;
  const unfinished = () => planned.filter((run) => !savedOutcome(out, run));
  const mine = () =>
    unfinished().filter((run) => planned.indexOf(run) % shard.count === shard.index - 1);
  await (await import('./execute')).execute(mine(), preset, seed, out);
  if (unfinished().length > 0) {
    const advice = mine().length
      ? 'Start this shard again when the others have ended their pilots.'
      : 'They belong to other shards. The last to finish writes the report.';
    return console.log(`${unfinished().length} runs are left. ${advice}`);
  }

  const {measureSpectra} = await import('./spectra');
  const spectra = preset.spectra && measureSpectra(preset.spectra, seed);
  const runs = Object.fromEntries(planned.map((run) => [idOf(run), savedOutcome(out, run)]));
  writeRounded(join(out, 'results.json'), {version: 1, name, preset, seed, backend, spectra, runs});
  await report(join(out, 'results.json'), out);
}
