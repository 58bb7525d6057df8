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
  async function attempt<T>(run: Run, work: () => T): Promise<Awaited<T> | undefined> {
    try {
      return await work();
    } catch (error) {
      failures.push(`The run ${idOf(run)} failed: ${(error as Error).message}`);
    }
  }
  const endingOf = (pilot: Run) => savedOutcome(out, pilot);
  for (const [index, run] of runs.entries()) {
    const learningRate = await attempt(run, () => learningRateOf(run, preset, endingOf));
    if (!learningRate) continue;
    const maps = (splits ??= mapsOf(preset, seed));
    const onProgress = labelledBar(`${index + 1}/${runs.length} ${idOf(run)}`);
    const where = {folder: checkpointOf(out, run), onProgress};
    const ending = await attempt(run, () =>
      trainAndScore({...run, learningRate}, preset, maps, where),
    );
    if (!ending) continue;
    saveOutcome(out, run, ending);
    fs.rmSync(where.folder, {recursive: true, force: true});
  }
  if (failures.length > 0) throw new Error(failures.join('\n'));
}
