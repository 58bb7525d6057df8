import {join} from 'node:path';
import {startBackend} from '../backend';
import {claimFolder, writeJson, writeFile} from '../checkpoint';
import {choice, integer, number, path, readFlags, type Values} from '../flags';
import {checkWritable} from '../output';
import {flags as shared} from './train';

export const usage = `Usage: npm run cmb -- compare [flags]

Scores three learned posteriors and the exact one on simulated 20° maps, and plots all four for one
map. Each is kept once it is finished, so a second run goes on where the first stopped.`;

const NAMES = ['pixels', 'bands', 'npe', 'exact'] as const;
export type Name = (typeof NAMES)[number];

export const flags = {
  out: {...path, default: 'runs/compare', help: 'folder for the results and the models'},
  only: {...choice(NAMES), optional: true, help: 'run just this estimator'},
  size: {...integer(32, 512), default: '256', help: 'pixels along a side'},
  testMaps: {
    ...integer(10, 100_000),
    default: '8000',
    help: 'maps to score on, and as many to calibrate on',
  },
  exactMaps: {
    ...integer(10, 100_000),
    default: '2000',
    help: 'how many of those get the exact posterior',
  },
  budget: {
    ...number('in (0, 4]', (share) => share > 0 && share <= 4),
    default: '1',
    help: 'multiplies the number of training maps',
  },
  seed: shared.seed,
  backend: shared.backend,
} as const;

export type Settings = Omit<Values<typeof flags>, 'out' | 'only' | 'backend'>;

export async function run(args: string[]): Promise<void> {
  const {out, only, backend, ...settings} = readFlags(flags, args);
  checkWritable(out);
  const recorded = {...settings, backend: await startBackend(backend)};
  claimFolder(out, recorded);

  const node = await import('tfjs-bayes/node');
  const {mapSet, runEstimator, savedOutcome} = await import('../compare/run');
  const {drawFirstMap, formatScores, scoreOutcomes} = await import('../compare/report');
  const saved = (name: Name) => savedOutcome(name, out);
  const wanted = NAMES.filter((name) => !saved(name) && (only ?? name) === name);
  for (const name of wanted) {
    const bar = node.progressBar();
    await runEstimator(name, settings, out, (progress) =>
      bar({...progress, stage: `${name}: ${progress.stage}`}),
    );
  }

  const outcomes = new Map(NAMES.filter(saved).map((name) => [name, saved(name)!]));
  const {targets} = mapSet(settings, 'test', settings.testMaps);
  const scores = scoreOutcomes(outcomes, targets);
  console.log(`\n${formatScores(scores)}`);
  writeJson(join(out, 'results.json'), {version: 1, settings: recorded, scores}, 2);
  writeFile(join(out, 'posteriors.svg'), drawFirstMap(outcomes, targets[0]));
  console.log(`\nWrote results.json and posteriors.svg in ${out}`);
}
