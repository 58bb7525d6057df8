import {join} from 'node:path';
import {startBackend} from '../cli/backend';
import {claimFolder, writeFile, writeJson} from '../cli/files';
import {backend, choice, integer, optional, path, positive, seed} from '../cli/flags';
import {readFlags, type Values} from '../cli/flags';
import {checkWritable} from '../cli/output';

export const usage = `Usage: npm run cmb -- compare [flags]

Scores three learned posteriors and the exact one on simulated 20° maps, and plots all four for one
map. Each is kept once it is finished, so a second run goes on where the first stopped.`;

const NAMES = ['pixels', 'bands', 'npe', 'exact'] as const;
export type Name = (typeof NAMES)[number];

export const flags = {
  out: path('folder for the results and the models', 'runs/compare'),
  only: optional(choice(NAMES, 'run just this estimator')),
  size: integer(32, 512, 'pixels along a side', '256'),
  testMaps: integer(10, 100_000, 'maps to score on, and as many to calibrate on', '8000'),
  exactMaps: integer(10, 100_000, 'how many of those get the exact posterior', '2000'),
  budget: positive(4, 'multiplies the number of training maps', '1'),
  seed,
  backend,
};

export type Settings = Omit<Values<typeof flags>, 'out' | 'only' | 'backend'>;

export async function run(args: string[]): Promise<void> {
  const {out, only, backend, ...settings} = readFlags(flags, args);
  checkWritable(out);
  const recorded = {...settings, backend: await startBackend(backend)};
  claimFolder(out, recorded);

  const {runEstimator, savedOutcome} = await import('./run');
  const {report} = await import('./report');
  const {targetsOf} = await import('../training');
  const saved = (name: Name) => savedOutcome(name, out);
  for (const name of only ? [only] : NAMES) {
    if (!saved(name)) await runEstimator(name, settings, out);
  }
  const outcomes = new Map(NAMES.filter(saved).map((name) => [name, saved(name)!]));
  const targets = targetsOf(settings.seed, 'test', settings.testMaps);
  const {scores, text, figure} = report(outcomes, targets);
  writeJson(join(out, 'results.json'), {version: 1, settings: recorded, scores}, 2);
  writeFile(join(out, 'posteriors.svg'), figure);
  console.log(`\n${text}\n\nWrote results.json and posteriors.svg in ${out}`);
}
