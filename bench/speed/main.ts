import {cpus} from 'node:os';
import {parseArgs} from 'node:util';
import {CASES} from './cases';
import {compare} from './compare';
import {scaling} from './scaling';

const PARTS = [...CASES.map(({name}) => name), 'scaling'];
const BACKENDS = ['tensorflow', 'wasm'];

const USAGE = `Usage: npm run bench -- [options]

  --python PATH    a Python with tensorflow-probability 0.23, to compare with
  --backends LIST  of ${BACKENDS.join(', ')} (default: wasm, and tensorflow if tfjs-node is installed)
  --only LIST      of ${PARTS.join(', ')} (default: all)
  --rounds N       timings behind each median (default: 7)`;

function installedBackends(): string[] {
  try {
    require.resolve('@tensorflow/tfjs-node');
    return BACKENDS;
  } catch {
    return ['wasm'];
  }
}

function choose(option: string, list: string | undefined, known: string[]): string[] | undefined {
  const unknown = list?.split(',').find((name) => !known.includes(name));
  if (unknown === undefined) return list?.split(',');
  throw new Error(`--${option} takes ${known.join(', ')}, got '${unknown}'.`);
}

async function main(): Promise<void> {
  const text = {type: 'string'} as const;
  const {values} = parseArgs({
    options: {python: text, backends: text, only: text, rounds: text, help: {type: 'boolean'}},
  });
  if (values.help) return console.log(USAGE);
  const backends = choose('backends', values.backends, BACKENDS) ?? installedBackends();
  const parts = choose('only', values.only, PARTS) ?? PARTS;
  const rounds = Number(values.rounds ?? 7);
  if (!Number.isInteger(rounds) || rounds < 1) {
    throw new Error(`--rounds must be a positive integer, got '${values.rounds}'.`);
  }

  console.log(`${cpus().length} × ${cpus()[0].model}, Node ${process.version}`);
  console.log(
    values.python
      ? "Speeds are TFP's time over ours: above 1 is faster."
      : 'Give --python to compare with TensorFlow Probability.',
  );
  for (const spec of CASES.filter(({name}) => parts.includes(name))) {
    console.log(`\n${spec.name}: a step is ${spec.batch} rows, and a draw ${spec.rows}`);
    console.table(await compare(spec, {backends, python: values.python, rounds}));
  }
  for (const backend of parts.includes('scaling') ? backends : []) {
    console.log(`\nscaling on ${backend}: the VGG on 32² maps`);
    console.table(await scaling(backend));
  }
}

main().catch((error: Error) => {
  console.error(error.message);
  process.exitCode = 1;
});
