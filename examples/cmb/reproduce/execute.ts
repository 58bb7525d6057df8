import fs from 'node:fs';
import {join} from 'node:path';
import type * as tf from '@tensorflow/tfjs';
import {progressBar} from 'tfjs-bayes/node';
import {simulateAhead, splitMaps} from '../dataset';
import type {History, OnProgress} from '../training';
import {evaluate} from './evaluate';
import {learningRateOf} from './pilots';
import {idOf, type Run} from './plan';
import type {Preset} from './presets';
import {checkpointOf, savedOutcome, saveOutcome, type Ending} from './results';
import {trainRun, type Bench} from './train';

export function prepare(preset: Preset, seed: number): Bench {
  const sky = {...preset.sky, seed};
  const {training, validation, test} = splitMaps(sky, preset.maps);
  const splits = {
    training,
    validation: validation.first(preset.held.validation),
    test: test.first(preset.held.test),
  };
  // The pixels of the `paper` preset are streamed, since they would take 13 GB.
  if (sky.cells || sky.cutOuts) simulateAhead(Object.values(splits), sky, progressBar(), Infinity);
  return {preset, seed, splits};
}

/** Where the loss is more than the NLL, the NLL is a metric. */
function curvesOf(history: History): History {
  const {gaussianNll: nll = history.nll, val_gaussianNll: val_nll = history.val_nll} = history;
  const scales = Object.entries(history).filter(([name]) => /sigma/i.test(name));
  return {nll, val_nll, ...Object.fromEntries(scales)};
}

function dispose(model: tf.LayersModel): void {
  model.optimizer.dispose();
  model.dispose();
}

async function trainAndScore(run: Run, bench: Bench, checkpoint: string, onProgress: OnProgress) {
  const course = {checkpoint: join(checkpoint, 'training')};
  const {model, history, seconds} = await trainRun(run, bench, course, onProgress);
  try {
    const scores = await evaluate(model, run, bench, checkpoint, onProgress);
    return {...scores, history: curvesOf(history), seconds};
  } finally {
    dispose(model);
  }
}

const endIfPilotDiverged =
  (run: Run) =>
  (error: Error): Ending => {
    if (run.length === 'pilot' && /training diverged/.test(error.message)) return {diverged: true};
    throw error;
  };

/**
 * Trains and scores each run, going on from its checkpoint. One whose pilots have not ended is skipped.
 * One that fails, as by diverging, would fail at every restart, so the rest are done before it is reported.
 */
export async function execute(
  runs: Run[],
  preset: Preset,
  seed: number,
  out: string,
): Promise<void> {
  let bench: Bench | undefined;
  const failures: string[] = [];
  async function attempt<T>(run: Run, work: () => T | Promise<T>): Promise<T | undefined> {
    try {
      return await work();
    } catch (error) {
      failures.push(`The run ${idOf(run)} failed: ${(error as Error).message}`);
      return undefined;
    }
  }

  for (const [index, run] of runs.entries()) {
    const learningRate = await attempt(run, () =>
      learningRateOf(run, preset, (pilot) => savedOutcome(out, pilot)),
    );
    if (!learningRate) continue;
    const ready = (bench ??= prepare(preset, seed));
    const bar = progressBar();
    const label = `${index + 1}/${runs.length} ${idOf(run)}`;
    const onProgress: OnProgress = (progress) =>
      bar({...progress, stage: `${label} ${progress.stage}`});
    const checkpoint = checkpointOf(out, run);
    const ending = await attempt(run, () =>
      trainAndScore({...run, learningRate}, ready, checkpoint, onProgress).catch(
        endIfPilotDiverged(run),
      ),
    );
    if (!ending) continue;
    saveOutcome(out, run, ending);
    fs.rmSync(checkpoint, {recursive: true, force: true});
  }
  if (failures.length > 0) throw new Error(failures.join('\n'));
}
