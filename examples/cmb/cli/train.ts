import {DEFAULT_RATE, drops, METHODS, NETWORKS, TRAITS} from '../networks/options';
import {PREPROCESSINGS} from '../sky/preprocessing';
import {startBackend} from './backend';
import {backend, choice, integer, number, optional, path, positive, seed, within} from './flags';
import {readFlags, type Values} from './flags';
import {checkWritable, writeOutput} from './output';

export const usage = `Usage: npm run cmb -- [flags]
       npm run -s cmb -- pixels | rescore | reproduce | compare | infer | spectrum --help

Simulates CMB maps, trains a Bayesian network to infer ω_b, ω_cdm and A_s from them, calibrates it
on the validation maps and scores it on the test maps. See docs/cmb.md.`;

const RATES = NETWORKS.map((name) => `${TRAITS[name].learningRate} for ${name}`).join(', ');
const DROP_HELP = `drop probability of dropout and dropConnect, ${DEFAULT_RATE} unless given`;

export const flags = {
  out: path('folder for the results and the model', 'runs/cmb'),
  network: choice(NETWORKS, 'architecture', 'filterbank'),
  method: choice(METHODS, 'weight noise', 'flipout'),
  size: integer(14, 1024, 'pixels along a side', '128'),
  field: within(0.5, 90, 'degrees along a side', '20'),
  preprocessing: choice(PREPROCESSINGS, 'input scaling', 'whiten'),
  maps: integer(20, 1_000_000, 'maps in all, split 70/10/20', '20000'),
  epochs: integer(1, 10_000, 'passes over the training maps', '3'),
  batchSize: integer(2, 1024, 'maps in a step', '32'),
  learningRate: optional(positive(1, `Adam's first rate, unless given ${RATES}`)),
  rate: optional(number('in [0, 1)', (x) => x >= 0 && x < 1, DROP_HELP)),
  rhoL2: optional(number('a number ≥ 0', (x) => x >= 0, 'L2 penalty on ρ of flipout and reparam')),
  samples: integer(2, 100_000, 'weight draws for each prediction', '10'),
  calibration: choice(['temperature', 'beta'], 'method', 'temperature'),
  seed,
  backend,
};

export type Settings = Omit<Values<typeof flags>, 'out' | 'backend'> & {learningRate: number};

function checkTogether({network, method, size, batchSize, rate, rhoL2}: Settings): void {
  const {minSize, maxBatchPixels} = TRAITS[network];
  if (size < minSize) {
    throw new Error(`--size must be at least ${minSize} for ${network}, got ${size}.`);
  }
  const maxBatch = Math.floor(maxBatchPixels / size ** 2);
  if (batchSize > maxBatch) {
    throw new Error(
      `--batch-size must be at most ${maxBatch} for ${network} at --size ${size}, got ${batchSize}.`,
    );
  }
  if (rate !== undefined && !drops(method)) {
    throw new Error(`--rate needs --method dropout or dropConnect, got ${method}.`);
  }
  if (rhoL2 !== undefined && method !== 'flipout' && method !== 'reparam') {
    throw new Error(`--rho-l2 needs --method flipout or reparam, got ${method}.`);
  }
}

export async function run(args: string[]): Promise<void> {
  const {out, backend, ...given} = readFlags(flags, args);
  const learningRate = given.learningRate ?? TRAITS[given.network].learningRate;
  const settings = {...given, learningRate};
  checkTogether(settings);
  checkWritable(out);
  await startBackend(backend);
  const {formatReport, runExperiment} = await import('./experiment');
  const {model, results} = await runExperiment(settings);
  console.log(formatReport(results));
  await writeOutput(out, model, results.calibration, results);
}
