import {startBackend} from '../backend';
import {choice, integer, number, path, readFlags, type Values} from '../flags';
import {DEFAULT_RATE, METHODS, NETWORKS, TRAITS} from '../networks/options';
import {checkWritable, writeOutput} from '../output';
import {formatReport} from '../report';
import {PREPROCESSINGS} from '../sky/preprocessing';

export const usage = `Usage: npm run cmb -- [flags]
       npm run -s cmb -- pixels | rescore | reproduce | compare | infer | spectrum --help

Simulates CMB maps, trains a Bayesian network to infer ω_b, ω_cdm and A_s from them, calibrates it
on the validation maps and scores it on the test maps. See docs/cmb.md.`;

export const flags = {
  out: {...path, default: 'runs/cmb', help: 'folder for the results and the model'},
  network: {...choice(NETWORKS), default: 'filterbank', help: 'architecture'},
  method: {...choice(METHODS), default: 'flipout', help: 'weight noise'},
  size: {...integer(14, 1024), default: '128', help: 'pixels along a side'},
  field: {
    ...number('from 0.5 to 90', (degrees) => degrees >= 0.5 && degrees <= 90),
    default: '20',
    help: 'degrees along a side',
  },
  preprocessing: {...choice(PREPROCESSINGS), default: 'whiten', help: 'input scaling'},
  maps: {...integer(20, 1_000_000), default: '20000', help: 'maps in all, split 70/10/20'},
  epochs: {...integer(1, 10_000), default: '3', help: 'passes over the training maps'},
  batchSize: {...integer(2, 1024), default: '32', help: 'maps in a step'},
  learningRate: {
    ...number('in (0, 1]', (rate) => rate > 0 && rate <= 1),
    optional: true,
    help: `Adam's first rate, ${TRAITS.filterbank.learningRate} for filterbank, ${TRAITS.separable.learningRate} for separable and ${TRAITS.vgg.learningRate} otherwise unless given`,
  },
  rate: {
    ...number('in [0, 1)', (rate) => rate >= 0 && rate < 1),
    optional: true,
    help: `drop probability of dropout and dropConnect, ${DEFAULT_RATE} unless given`,
  },
  rhoL2: {
    ...number('a number ≥ 0', (strength) => strength >= 0),
    optional: true,
    help: 'L2 penalty on ρ of flipout and reparam, none unless given',
  },
  samples: {...integer(2, 100_000), default: '10', help: 'weight draws for each prediction'},
  calibration: {...choice(['temperature', 'beta']), default: 'temperature', help: 'method'},
  seed: {
    ...number('an integer', Number.isSafeInteger),
    default: '0',
    help: 'fixes the maps, the weights and the noise',
  },
  backend: {
    ...choice(['auto', 'tensorflow', 'wasm', 'webgpu', 'cpu']),
    default: 'auto',
    help: 'auto takes the fastest installed',
  },
} as const;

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
  if (rate !== undefined && method !== 'dropout' && method !== 'dropConnect') {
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
  const node = await import('tfjs-bayes/node');
  const {runExperiment} = await import('../experiment');

  const {model, results} = await runExperiment(settings, node.progressBar());
  console.log(formatReport(results));
  const documents = {'results.json': results, 'calibration.json': results.calibration};
  await writeOutput(out, documents, (folder) => node.saveModel(model, folder));
  console.log(`\nWrote results.json, calibration.json and model/ in ${out}`);
}
