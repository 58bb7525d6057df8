import {createHash} from 'node:crypto';
import {existsSync, mkdirSync, readFileSync, renameSync, writeFileSync} from 'node:fs';
import {join} from 'node:path';
import {parseArgs} from 'node:util';
import {progressBar, useBackend} from 'tfjs-bayes/node';
import {DATA_SETS, KINDS, readSplits} from './data';
import {RECIPE} from './recipe';
import {summarize, type Trial} from './summary';
import {METHOD_NAMES, runTrial} from './trial';

const USAGE = `npm run bench:uci -- DATA_DIR [options]
DATA_DIR holds ${DATA_SETS.join(', ')}, each with data.csv and test-rows.txt.
  --method NAME   one of ${METHOD_NAMES.join(', ')}
  --kind NAME     the splits: standard (a random tenth is tested) or gap (the middle third of an input)
  --set NAME      one of the data sets; these three options may be repeated (default: all)
  --splits COUNT  only the first splits (default: all)
  --validate      score on held-out training rows, to try a recipe without the test rows
  --out DIR       for results.md and the checkpoints that a second run resumes (default: runs/uci)`;

/** The scores saved at `path`, computed and saved first if there are none. */
async function checkpointed<T>(path: string, compute: () => Promise<T>): Promise<T> {
  if (!existsSync(path)) {
    writeFileSync(`${path}.partial`, JSON.stringify(await compute()));
    renameSync(`${path}.partial`, path);
  }
  return JSON.parse(readFileSync(path, 'utf8'));
}

async function main(): Promise<void> {
  const {values: flags, positionals} = parseArgs({
    allowPositionals: true,
    options: {
      method: {type: 'string', multiple: true, default: METHOD_NAMES},
      kind: {type: 'string', multiple: true, default: KINDS},
      set: {type: 'string', multiple: true, default: DATA_SETS},
      splits: {type: 'string', default: 'Infinity'},
      validate: {type: 'boolean', default: false},
      out: {type: 'string', default: 'runs/uci'},
      help: {type: 'boolean'},
    },
  });
  if (flags.help) return console.log(USAGE);
  if (positionals.length !== 1) throw new Error(USAGE);
  const choices = [
    ['method', METHOD_NAMES],
    ['kind', KINDS],
    ['set', DATA_SETS],
  ] as const;
  for (const [flag, known] of choices) {
    const unknown = flags[flag].find((name) => !known.includes(name));
    if (unknown !== undefined) throw new Error(`There is no ${flag} '${unknown}'.\n${USAGE}`);
  }
  if (!(Number(flags.splits) >= 1))
    throw new Error(`--splits is 1 or more, got '${flags.splits}'.`);

  const jobs = flags.kind.flatMap((kind) =>
    flags.set.flatMap((dataSet) => {
      const all = readSplits(join(positionals[0], dataSet), kind, flags.validate);
      const splits = all.slice(0, Number(flags.splits));
      return flags.method.flatMap((method) =>
        splits.map((rows, split) => ({dataSet, kind, method, split, rows})),
      );
    }),
  );
  await useBackend('wasm');
  mkdirSync(join(flags.out, 'checkpoints'), {recursive: true});
  const onProgress = progressBar();
  const trials: Trial[] = [];
  for (const {dataSet, kind, method, split, rows} of jobs) {
    // Another recipe or other rows must not pick up this checkpoint.
    const key = createHash('sha256')
      .update(JSON.stringify([RECIPE, rows]))
      .digest('hex')
      .slice(0, 8);
    const path = join(
      flags.out,
      'checkpoints',
      `${dataSet}-${kind}-${method}-${split}-${key}.json`,
    );
    const scores = await checkpointed(path, () => runTrial(method, rows, split));
    trials.push({dataSet, kind, method, split, scores});
    onProgress({stage: 'trials', done: trials.length, total: jobs.length});
  }
  const scoredOn = flags.validate ? 'held-out training rows' : 'the test rows';
  const report = `# UCI regression, scored on ${scoredOn}\n\n${summarize(trials)}`;
  writeFileSync(join(flags.out, 'results.md'), report);
  console.log(report);
}

main().catch((error: Error) => {
  console.error(error.message);
  process.exitCode = 1;
});
