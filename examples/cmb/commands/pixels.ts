import {join} from 'node:path';
import {startBackend} from '../backend';
import {claimFolder} from '../checkpoint';
import {choice, integer, number, path, readFlags, type Values} from '../flags';
import {checkWritable, writeOutput} from '../output';
import {SIZE} from '../sky/instrument';
import {flags as shared} from './train';

export const usage = `Usage: npm run cmb -- pixels [flags]

Trains one of the paper's networks with Flipout on whitened cut-outs, then calibrates and scores it on
fresh ones. It saves after each epoch, so the same command goes on where it stopped.`;

export const flags = {
  out: {...path, default: 'runs/pixels', help: 'folder for the results and the model'},
  network: {...choice(['alexnet', 'vgg']), default: 'alexnet', help: 'architecture'},
  size: {
    ...number('a multiple of 16 from 80 to 256', (n) => n % 16 === 0 && n >= 80 && n <= SIZE),
    default: `${SIZE}`,
    help: 'pixels of 4.7′ along a side',
  },
  epochs: {...integer(1, 10_000), default: '70', help: 'length of the run'},
  stepsPerEpoch: {...integer(1, 10_000), default: '200', help: 'steps between checkpoints'},
  learningRate: {
    ...number('in (0, 1]', (rate) => rate > 0 && rate <= 1),
    default: '0.004',
    help: 'the highest rate',
  },
  testMaps: {
    ...integer(10, 100_000),
    default: '4000',
    help: 'maps to score on, and as many to calibrate on',
  },
  seed: shared.seed,
  backend: shared.backend,
} as const;

export type Settings = Omit<Values<typeof flags>, 'out' | 'testMaps' | 'backend'>;

export async function run(args: string[]): Promise<void> {
  const {out, backend, testMaps, ...settings} = readFlags(flags, args);
  checkWritable(out);
  const recorded = {...settings, backend: await startBackend(backend)};
  claimFolder(out, recorded);

  const {fitCalibration} = await import('tfjs-bayes');
  const node = await import('tfjs-bayes/node');
  const {formatScores, predictCutOuts, scoreCutOuts} = await import('../pixels/score');
  const {trainOnCutOuts} = await import('../pixels/train');
  const bar = node.progressBar();
  const {model, maps} = await trainOnCutOuts(settings, join(out, 'checkpoint'), bar);

  const {seed, size} = settings;
  const predict = (set: string, maps: number) =>
    predictCutOuts(model, {seed, size, set, maps}, bar);
  const validation = await predict('validation', testMaps);
  const calibration = fitCalibration(validation.prediction, validation.targets);
  const test = scoreCutOuts(await predict('test', testMaps), calibration);
  console.log(`\n${formatScores(test)}`);

  const results = {version: 1, settings: recorded, trainingMaps: maps, test};
  const documents = {'results.json': results, 'calibration.json': calibration};
  await writeOutput(out, documents, (folder) => node.saveModel(model, folder));
  console.log(`\nWrote results.json, calibration.json and model/ in ${out}`);
}
