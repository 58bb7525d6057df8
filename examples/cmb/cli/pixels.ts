import {join} from 'node:path';
import {SIZE} from '../sky/instrument';
import {startBackend} from './backend';
import {claimFolder} from './files';
import {backend, choice, integer, number, path, positive, readFlags, seed} from './flags';
import {checkWritable, writeOutput} from './output';
import {formatScores} from './print';

export const usage = `Usage: npm run cmb -- pixels [flags]

Trains a network with Flipout on fresh cut-outs, whitened as \`infer --model pixels\` whitens them, and
then calibrates and scores it. It saves after each epoch, so the same command goes on where it stopped.`;

export const flags = {
  out: path('folder for the results and the model', 'runs/cut-outs'),
  network: choice(['spectrogram', 'alexnet', 'vgg'], 'architecture', 'spectrogram'),
  size: number(
    'a multiple of 16 from 80 to 256',
    (n) => n % 16 === 0 && n >= 80 && n <= SIZE,
    'pixels of 4.7′ along a side',
    `${SIZE}`,
  ),
  epochs: integer(1, 10_000, 'length of the run', '140'),
  stepsPerEpoch: integer(1, 10_000, 'steps between checkpoints', '200'),
  learningRate: positive(1, 'the highest rate', '0.004'),
  testMaps: integer(10, 100_000, 'maps to score on, and as many to calibrate on', '4000'),
  seed,
  backend,
};

/** Weight draws for each prediction. The calibration holds for this number. */
export const PIXEL_DRAWS = {samples: 16, seed: 0};
const BATCH_SIZE = 16;

export async function run(args: string[]): Promise<void> {
  const {out, backend, testMaps, ...settings} = readFlags(flags, args);
  checkWritable(out);
  const recorded = {...settings, backend: await startBackend(backend)};
  claimFolder(out, recorded);

  const {progressBar} = await import('tfjs-bayes/node');
  const {buildNetwork} = await import('../networks');
  const {assess, cutOutView, MapSet, predictMaps, scoreBoth, train, withRandomTails} =
    await import('../training');
  const {seed, size, epochs, stepsPerEpoch} = settings;
  const [view, steps, onProgress] = [cutOutView(size), epochs * stepsPerEpoch, progressBar()];
  const training = new MapSet(withRandomTails(view), seed, 'training', steps * BATCH_SIZE);
  const design = {method: 'flipout', size: view.shape[0], cutOuts: true, steps} as const;
  const model = buildNetwork({...settings, ...design});
  const recipe = {...settings, optimizer: 'muon', batchSize: BATCH_SIZE} as const;
  const checkpoint = join(out, 'checkpoint');
  const {seconds} = await train(model, recipe, {training, checkpoint, onProgress});

  // With the default flags, these begin with the maps that Table I is calibrated and scored on.
  const [validation, test] = ['validation', 'test'].map(
    (name) => new MapSet(view, seed, name, testMaps),
  );
  const {calibration, test: scores} = await assess(
    (maps) => predictMaps(model, maps, PIXEL_DRAWS, onProgress),
    {validation, test},
  );
  const twice = {...PIXEL_DRAWS, samples: 2 * PIXEL_DRAWS.samples};
  const again = await predictMaps(model, test, twice, onProgress);
  console.log(`\n${formatScores(scores)}`);
  await writeOutput(out, model, calibration, {
    version: 1,
    settings: recorded,
    seconds: seconds || undefined, // A checkpoint need not have kept the time.
    test: {maps: testMaps, ...scores, twiceTheDraws: scoreBoth(again, test, calibration)},
  });
}
