// Times npe and nle on two_moons and, with --python, Python's sbi on the same simulations.
import {execFileSync} from 'node:child_process';
import {join} from 'node:path';
import {parseArgs} from 'node:util';
import {useBackend} from 'tfjs-bayes/node';
import * as sbi from 'tfjs-bayes/sbi';
import {tasks} from './tasks';

const USAGE = `Usage: npx tsx bench/sbibm/timing.ts [options]

  --methods LIST   default npe,nle
  --python PATH    a Python that has the sbi package, to compare with`;

const [SIMULATIONS, DRAWS] = [10_000, 10_000];
const OBSERVED = [0, 0];

interface Timing {
  epochs: number;
  training: number;
  sampling: number;
}

async function timeOurs(method: 'npe' | 'nle', data: sbi.SimulationData): Promise<Timing> {
  const start = performance.now();
  const posterior = await sbi[method](tasks.two_moons.prior, data, {seed: 1});
  const trained = performance.now();
  await posterior.sample(OBSERVED, {count: DRAWS, seed: 1});
  const [training, sampling] = [(trained - start) / 1000, (performance.now() - trained) / 1000];
  return {epochs: posterior.training.loss.length, training, sampling};
}

function timePeer(python: string, job: object): Timing & {version: string} {
  const input = JSON.stringify({...job, observed: OBSERVED, draws: DRAWS});
  const output = execFileSync(python, [join(__dirname, 'peer.py')], {input, encoding: 'utf8'});
  return JSON.parse(output);
}

function print(label: string, {epochs, training, sampling}: Timing): void {
  const [first, second] = [training.toPrecision(3), sampling.toPrecision(3)];
  console.log(`${label}: ${epochs} epochs in ${first} s, ${DRAWS} draws in ${second} s`);
}

async function main(): Promise<void> {
  const {values} = parseArgs({
    options: {
      methods: {type: 'string', default: 'npe,nle'},
      python: {type: 'string'},
      help: {type: 'boolean'},
    },
  });
  if (values.help) return console.log(USAGE);
  const methods = values.methods.split(',');
  if (!methods.every((method) => method === 'npe' || method === 'nle')) {
    throw new Error(`--methods takes npe, nle; got '${values.methods}'.`);
  }
  await useBackend('wasm');
  const {prior, simulator} = tasks.two_moons;
  const {theta, x} = await sbi.simulate(prior, simulator, {count: SIMULATIONS, seed: 1});
  for (const method of methods) {
    const ours = await timeOurs(method, {theta, x});
    print(`${method}, tfjs-bayes`, ours);
    if (values.python === undefined) continue;
    const theirs = timePeer(values.python, {method, theta, x});
    print(`${method}, sbi ${theirs.version}`, theirs);
    const ratio = (part: keyof Timing) => (theirs[part] / ours[part]).toFixed(2);
    console.log(
      `${method}, their time over ours: training ${ratio('training')}, sampling ${ratio('sampling')}`,
    );
  }
}

main().catch((error: Error) => {
  console.error(error.message);
  process.exitCode = 1;
});
