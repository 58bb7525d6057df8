import {sum} from 'd3-array';
import {labelledBar, predictMaps, train} from '../training';
import {cell, nameOf, planOf, type Run} from './plan';
import type {Preset} from './presets';
import {mapsOf, setUp} from './setup';

async function secondsOf(work: () => Promise<unknown>): Promise<number> {
  const start = performance.now();
  await work();
  return (performance.now() - start) / 1000;
}

const hours = (seconds: number) => `${Number((seconds / 3600).toPrecision(3))} h`;

/** Times some steps of Flipout on both networks, and says what the whole preset would take. */
export async function probe(steps: number, preset: Preset, seed: number): Promise<void> {
  const splits = mapsOf(preset, seed);
  const [few, samples] = [splits.validation.first(32), 10];
  for (const run of [cell('vgg', 'flipout'), cell('alexnet', 'flipout')]) {
    const {build, recipe} = setUp(run, preset, splits);
    const [model, onProgress] = [build(), labelledBar(nameOf(run))];
    const short = {...recipe, epochs: 1, stepsPerEpoch: steps};
    const {seconds} = await train(model, short, {training: splits.training, onProgress});
    const drawing = await secondsOf(() => predictMaps(model, few, {samples, seed}, onProgress));
    const perDraw = (drawing / samples / few.count) * (preset.held.validation + preset.held.test);
    const toTrain = (one: Run) => (seconds / steps) * setUp(one, preset, splits).steps;
    const toScore = (one: Run) => perDraw * setUp(one, preset, splits).draws.samples;
    const all = planOf(preset).runs.filter(({network}) => network === run.network);
    console.log(`${nameOf(run)}: ${steps} steps of ${(seconds / steps).toFixed(2)} s
  peak memory so far: ${Math.round(process.resourceUsage().maxRSS / 1024)} MB
  this run: ${hours(toTrain(run))} to train and ${hours(toScore(run))} to score, before any doubling of the draws
  all ${all.length} runs of this network: ${hours(sum(all, toTrain) + sum(all, toScore))}`);
  }
}
