import {createHash} from 'node:crypto';
import {existsSync, mkdirSync, readFileSync, renameSync, writeFileSync} from 'node:fs';
import {join} from 'node:path';
import {parseArgs} from 'node:util';
import {progressBar, useBackend} from 'tfjs-bayes/node';
import {DATA_SETS, readSplits} from './data';
import {METHODS, RECIPE} from './recipe';
import {summarize, type Trial} from './summary';
import {runTrial} from './trial';

const USAGE = `npm run bench:uci -- DATA_DIR [options]
DATA_DIR holds ${DATA_SETS.join(', ')}, each with data.csv and test-rows.txt.
  --method NAME   one of ${Object.keys(METHODS).join(', ')}; may be repeated (default: all)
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
      method: {type: 'string', multiple: true, default: Object.keys(METHODS)},
      splits: {type: 'string', default: 'Infinity'},
      validate: {type: 'boolean', default: false},
      out: {type: 'string', default: 'runs/uci'},
      help: {type: 'boolean'},
    },
  });
  if (flags.help) return console.log(USAGE);
  if (positionals.length !== 1) throw new Error(USAGE);
  const unknown = flags.method.find((name) => !Object.hasOwn(METHODS, name));
  if (unknown !== undefined) throw new Error(`There is no method '${unknown}'.\n${USAGE}`);
  if (!(Number(flags.splits) >= 1))
    throw new Error(`--splits is 1 or more, got '${flags.splits}'.`);

  const jobs = DATA_SETS.flatMap((dataSet) => {
    const splits = readSplits(join(positionals[0], dataSet), flags.validate).slice(
      0,
      Number(flags.splits),
    );
    return flags.method.flatMap((method) =>
      splits.map((rows, split) => ({dataSet, method, split, rows})),
    );
  });
  await useBackend('wasm');
  mkdirSync(join(flags.out, 'checkpoints'), {recursive: true});
  const onProgress = progressBar();
  const trials: Trial[] = [];
  for (const {dataSet, method, split, rows} of jobs) {
    // Another recipe or other rows must not pick up this checkpoint.
    const key = createHash('sha256')
      .update(JSON.stringify([RECIPE, rows]))
      .digest('hex')
      .slice(0, 8);
    const path = join(flags.out, 'checkpoints', `${dataSet}-${method}-${split}-${key}.json`);
    const scores = await checkpointed(path, () => runTrial(method, rows, split));
    trials.push({dataSet, method, split, scores});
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
