import {integer, readFlags} from '../flags';
import {SIZE} from '../sky/instrument';
import {flags as shared} from './train';

export const usage = `Usage: npm run -s cmb -- rescore [flags]

Scores the shipped pixel network on fresh ${SIZE}² cut-outs, which it has not been trained or calibrated on.`;

export const flags = {
  maps: {...integer(10, 100_000), default: '500', help: 'maps to score on'},
  seed: {...shared.seed, help: 'fixes the maps'},
} as const;

export async function run(args: string[]): Promise<void> {
  const request = {...readFlags(flags, args), size: SIZE, set: 'fresh maps'};
  const {formatScores, predictCutOuts, scoreCutOuts} = await import('../pixels/score');
  const {loadShipped} = await import('../infer/shipped');
  const {progressBar} = await import('tfjs-bayes/node');
  const {model, calibration} = await loadShipped('pixels');
  const predicted = await predictCutOuts(model, request, progressBar());
  console.log(`\n${formatScores(scoreCutOuts(predicted, calibration))}`);
}
