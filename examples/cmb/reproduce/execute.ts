import fs from 'node:fs';
import {join} from 'node:path';
import {labelledBar, train, type OnProgress, type Splits} from '../training';
import {evaluate} from './evaluate';
import {learningRateOf} from './pilots';
import {idOf, isCell, type Run} from './plan';
import type {Preset} from './presets';
import {checkpointOf, savedOutcome, saveOutcome, type Ending} from './results';
import {mapsOf, setUp} from './setup';

async function trainAndScore(
  run: Run,
  preset: Preset,
  splits: Splits,
  {folder, onProgress}: {folder: string; onProgress: OnProgress},
): Promise<Ending> {
  const {build, recipe, course, draws} = setUp(run, preset, splits);
  const [model, checkpoint] = [build(), join(folder, 'training')];
  try {
    const {history, seconds} = await train(model, recipe, {...course, checkpoint, onProgress});
    const settles = isCell(run) && !!preset.sky.cutOuts;
    const scores = await evaluate(model, run, splits, {draws, settles, folder, onProgress});
    // Where the loss is more than the NLL, the NLL is a metric.
    const {gaussianNll: nll = history.nll, val_gaussianNll: val_nll = history.val_nll} = history;
    const scales = Object.entries(history).filter(([name]) => /sigma/i.test(name));
    return {...scores, history: {nll, val_nll, ...Object.fromEntries(scales)}, seconds};
  } catch (error) {
    if (run.length === 'pilot' && /training diverged/.test(`${error}`)) return {diverged: true};
    throw error;
  } finally {
    model.optimizer?.dispose();
    model.dispose();
  }
}

/**
 * Trains and scores each run, going on from its checkpoint. One whose pilots have not ended is skipped.
 * One that fails, as by diverging, would fail at every restart, so the rest are done before it is reported.
 */
export async function execute(runs: Run[], preset: Preset, seed: number, out: string) {
  let splits: Splits | undefined;
  const failures: string[] = [];
  for (const [index, run] of runs.entries()) {
    try {
      const learningRate = learningRateOf(run, preset, (pilot) => savedOutcome(out, pilot));
      if (!learningRate) continue;
      splits ??= mapsOf(preset, seed);
      const onProgress = labelledBar(`${index + 1}/${runs.length} ${idOf(run)}`);
      const where = {folder: checkpointOf(out, run), onProgress};
      saveOutcome(out, run, await trainAndScore({...run, learningRate}, preset, splits, where));
      fs.rmSync(where.folder, {recursive: true, force: true});
    } catch (error) {
      failures.push(`The run ${idOf(run)} failed: ${(error as Error).message}`);
    }
  }
  if (failures.length > 0) throw new Error(failures.join('\n'));
}
