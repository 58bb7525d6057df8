import type {Logs} from '@tensorflow/tfjs';
import {sum} from 'd3-array';
import * as bayes from 'tfjs-bayes';
import {progressBar} from 'tfjs-bayes/node';
import {buildNetwork} from '../networks';
import {prepare} from './execute';
import {cell, nameOf, planOf, type Run} from './plan';
import type {Preset} from './presets';
import {recipeOf, trainingMapsOf, trainRun, type Bench} from './train';

const secondsSince = (start: number) => (performance.now() - start) / 1000;

/** The NLL of each of a run's first steps, and the time that one takes. */
async function timeSteps(run: Run, bench: Bench, steps: number) {
  const [bar, stop, start] = [progressBar(nameOf(run)), new AbortController(), performance.now()];
  const losses: number[] = [];
  const onBatchEnd = (_: number, logs?: Logs) => {
    if (stop.signal.aborted) return;
    bar({stage: 'training', done: losses.push(logs!.gaussianNll ?? logs!.nll), total: steps});
    if (losses.length === steps) stop.abort();
  };
  await trainRun(run, bench, {onBatchEnd, signal: stop.signal}, () => {}).catch((error) => {
    if (!stop.signal.aborted) throw error;
  });
  return {losses, perStep: secondsSince(start) / losses.length};
}

/** The seconds for one draw on one map. */
async function timeDraw(run: Run, bench: Bench): Promise<number> {
  const model = buildNetwork(recipeOf(run, bench));
  const [x] = bench.splits.validation.inputs(32);
  const [samples, start] = [10, performance.now()];
  await bayes.predict(model, x, {samples});
  return secondsSince(start) / samples / x.shape[0];
}

/** Times the first steps of Flipout on both networks, and says what the whole preset would take. */
export async function probe(steps: number, preset: Preset, seed: number): Promise<void> {
  const bench = prepare(preset, seed);
  const stepsOf = (run: Run) => {
    const {epochs, stepsPerEpoch, batchSize} = recipeOf(run, bench);
    return epochs * (stepsPerEpoch ?? Math.ceil(trainingMapsOf(run, bench).count / batchSize));
  };
  const drawsOf = (run: Run) =>
    recipeOf(run, bench).samples * (preset.held.validation + preset.held.test);
  const hours = (seconds: number) => `${Number((seconds / 3600).toPrecision(3))} h`;
  for (const run of [cell('vgg', 'flipout'), cell('alexnet', 'flipout')]) {
    const {losses, perStep} = await timeSteps(run, bench, steps);
    const perDraw = await timeDraw(run, bench);
    const all = planOf(preset).runs.filter(({network}) => network === run.network);
    const [first, last] = [losses[0], losses.at(-1)!].map((loss) => loss.toFixed(2));
    console.log(`${nameOf(run)}: NLL from ${first} to ${last} in ${losses.length} steps of ${perStep.toFixed(2)} s
  peak memory so far: ${Math.round(process.resourceUsage().maxRSS / 1024)} MB
  this run: ${hours(perStep * stepsOf(run))} to train and ${hours(perDraw * drawsOf(run))} to score
  all ${all.length} runs of this network: ${hours(sum(all, (one) => perStep * stepsOf(one) + perDraw * drawsOf(one)))}`);
  }
}
