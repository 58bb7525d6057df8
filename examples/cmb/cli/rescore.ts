import {SIZE} from '../sky/instrument';
import {integer, readFlags, seed} from './flags';
import {PIXEL_DRAWS} from './pixels';
import {formatScores} from './print';

export const usage = `Usage: npm run -s cmb -- rescore [flags]

Scores the shipped pixel network on fresh ${SIZE}² cut-outs, which it has not been trained or calibrated on.`;

export const flags = {
  maps: integer(10, 100_000, 'maps to score on', '500'),
  seed: {...seed, help: 'fixes the maps'},
};

export async function run(args: string[]): Promise<void> {
  const {maps, seed} = readFlags(flags, args);
  const {cutOutView, MapSet, predictMaps, scoreBoth} = await import('../training');
  const {loadShipped} = await import('../infer/shipped');
  const {progressBar} = await import('tfjs-bayes/node');
  const {model, calibration} = await loadShipped('pixels');
  const fresh = new MapSet(cutOutView(SIZE), seed, 'fresh maps', maps);
  const raw = await predictMaps(model, fresh, PIXEL_DRAWS, progressBar());
  console.log(`\n${formatScores(scoreBoth(raw, fresh, calibration))}`);
}
