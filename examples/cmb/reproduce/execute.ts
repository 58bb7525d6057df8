import fs from 'node:fs';
import type * as tf from '@tensorflow/tfjs';
import {progressBar} from 'tfjs-bayes/node';
import {simulateAhead, splitMaps} from '../dataset';
import type {OnProgress} from '../training';
import {evaluate} from './evaluate';
import {cell, idOf, nameOf, RUNS, type Run} from './plan';
import type {Preset} from './presets';
import {checkpointOf, saveOutcome} from './results';
import {recipeOf, trainRun, type Bench} from './train';

function prepare(preset: Preset, seed: number): Bench {
  const sky = {...preset.sky, seed};
  const {training, validation, test} = splitMaps(sky, preset.maps);
  const splits = {
    training,
    validation: validation.first(preset.held.validation),
    test: test.first(preset.held.test),
  };
  // Pixels are streamed: those of the paper would take 13 GB.
  if (sky.cells) simulateAhead(Object.values(splits), sky, progressBar());
  return {preset, seed, splits};
}

function dispose(model: tf.LayersModel): void {
  model.optimizer.dispose();
  model.dispose();
}

/** Trains and scores each run, going on from its checkpoint if it has one. */
export async function execute(
  runs: Run[],
  preset: Preset,
  seed: number,
  out: string,
): Promise<void> {
  if (runs.length === 0) return;
  const bench = prepare(preset, seed);
  for (const [index, run] of runs.entries()) {
    const bar = progressBar();
    const label = `${index + 1}/${runs.length} ${idOf(run)}`;
    const onProgress: OnProgress = (progress) =>
      bar({...progress, stage: `${label} ${progress.stage}`});
    const checkpoint = checkpointOf(out, run);
    const {model, history, seconds} = await trainRun(run, bench, {checkpoint}, onProgress);
    const curves = Object.entries(history).filter(([name]) => /nll|sigma/i.test(name));
    const scores = await evaluate(model, run, bench, onProgress);
    saveOutcome(out, run, {...scores, history: Object.fromEntries(curves), seconds});
    fs.rmSync(checkpoint);
    dispose(model);
  }
}

/** Times the first steps of Flipout on both networks, and says what the whole preset would take. */
export async function probe(steps: number, preset: Preset, seed: number): Promise<void> {
  const bench = prepare(preset, seed);
  const stepsOf = (run: Run) => {
    const {epochs, stepsPerEpoch, batchSize} = recipeOf(run, bench);
    return (
      epochs * (stepsPerEpoch ?? Math.ceil((run.share * bench.splits.training.count) / batchSize))
    );
  };
  for (const run of [cell('vgg', 'flipout'), cell('alexnet', 'flipout')]) {
    const [bar, stop, start] = [progressBar(nameOf(run)), new AbortController(), performance.now()];
    const losses: number[] = [];
    const onProgress: OnProgress = ({stage, done, logs}) => {
      if (stage !== 'training' || stop.signal.aborted || !logs) return;
      losses[done - 1] = logs.nll;
      bar({stage, done, total: steps, logs});
      if (done >= steps) stop.abort();
    };
    await trainRun(run, bench, {signal: stop.signal}, onProgress).catch((error) => {
      if (!stop.signal.aborted) throw error;
    });
    const perStep = (performance.now() - start) / 1000 / losses.length;
    const hours = (count: number) => `${((count * perStep) / 3600).toPrecision(3)} h`;
    const others = RUNS.filter(({network}) => network === run.network);
    console.log(
      `${nameOf(run)}: NLL from ${losses[0].toFixed(2)} to ${losses.at(-1)!.toFixed(2)} in ${losses.length} steps of ` +
        `${perStep.toFixed(2)} s, and ${Math.round(process.resourceUsage().maxRSS / 1024)} MB at most so far. ` +
        `Training it would take ${hours(stepsOf(run))}, and all ${others.length} runs of this network ` +
        `${hours(others.reduce((sum, other) => sum + stepsOf(other), 0))}.`,
    );
  }
}
