import {join} from 'node:path';
import {startBackend} from '../backend';
import {claimFolder} from '../checkpoint';
import {choice, integer, path, readFlags} from '../flags';
import {checkWritable} from '../output';
import {idOf, planOf} from '../reproduce/plan';
import {PRESET_NAMES, PRESETS, type Preset} from '../reproduce/presets';
import {readResults, savedOutcome, writeRounded} from '../reproduce/results';
import {flags as shared} from './train';

export const usage = `Usage: npm run cmb -- reproduce --preset NAME [flags]

Trains the networks behind the paper's tables and figures, and writes report.html, README.md with its
figures, and results.json. Run it again to go on after a stop. See docs/cmb.md.`;

const shard = {
  wanted: 'i/n with 1 ≤ i ≤ n',
  read(text: string) {
    const [index, count] = (/^(\d+)\/(\d+)$/.exec(text) ?? []).slice(1).map(Number);
    return index >= 1 && index <= count ? {index, count} : undefined;
  },
};

export const flags = {
  preset: {...choice(PRESET_NAMES), optional: true, help: 'the scale of the runs'},
  out: {
    ...path,
    optional: true,
    help: 'folder for the runs and the report, runs/NAME unless given',
  },
  shard: {...shard, default: '1/1', help: 'does every nth run, from the ith'},
  probe: {
    ...integer(1, 100_000),
    optional: true,
    help: 'only times this many steps, and projects the rest',
  },
  from: {...path, optional: true, help: 'only writes the report, from this results.json'},
  seed: shared.seed,
  backend: shared.backend,
} as const;

async function report(path: string, out: string): Promise<void> {
  const results = readResults(path);
  const {writeReport} = await import('../reproduce/report/write');
  try {
    writeReport(results, out);
  } catch (cause) {
    throw new Error(`No report can be made from ${path}: ${(cause as Error).message}`, {cause});
  }
  console.log(`Wrote report.html, README.md and figures/ in ${out}`);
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
  if (steps) return (await import('../reproduce/probe')).probe(steps, preset, seed);
  // Backends round differently, so a run that goes on must keep to one.
  // A study's sweeps may gain settings, which changes none of the runs that have ended.
  const study = preset.study && {...preset.study, knobs: undefined};
  claimFolder(out, {name, preset: {...preset, study}, seed, backend});
  const {execute} = await import('../reproduce/execute');
  const planned = planOf(preset).runs;
  const mine = planned.filter(
    (run, i) => i % shard.count === shard.index - 1 && !savedOutcome(out, run),
  );
  await execute(mine, preset, seed, out);

  const runs = planned.map((run) => [idOf(run), savedOutcome(out, run)]);
  const left = runs.filter(([, outcome]) => !outcome).length;
  if (left > 0) {
    const waiting = mine.some((run) => !savedOutcome(out, run));
    return console.log(
      waiting
        ? `${left} runs are left. Start this shard again when the others have ended their pilots.`
        : `${left} runs are left to other shards. The last to finish writes the report.`,
    );
  }
  const {measureSpectra} = await import('../reproduce/spectra');
  const spectra = measureSpectra(preset.spectra, seed);
  writeRounded(join(out, 'results.json'), {
    version: 1,
    name,
    preset,
    seed,
    backend,
    spectra,
    runs: Object.fromEntries(runs),
  });
  await report(join(out, 'results.json'), out);
}
