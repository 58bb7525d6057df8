import {existsSync} from 'node:fs';
import {join} from 'node:path';
import type * as tf from '@tensorflow/tfjs';
import * as bayes from 'tfjs-bayes';
import {loadCheckpoint, progressBar, saveCheckpoint} from 'tfjs-bayes/node';
import type {MapSet} from './maps';
import {OPTIMIZERS, type Recipe} from './recipes';

/** Each logged figure's value after each epoch. */
export type History = Record<string, number[]>;

export type OnProgress = (progress: bayes.Progress) => void;

/** A progress bar that puts `label` before each stage. */
export function labelledBar(label: string): OnProgress {
  const bar = progressBar();
  return (progress) => bar({...progress, stage: `${label} ${progress.stage}`});
}

export interface Course {
  training: MapSet;
  /** What the KL is divided by. Default the number of training maps. */
  numExamples?: number;
  validation?: MapSet;
  /** A folder that is written after each epoch, and from which a second call goes on. */
  checkpoint?: string;
  /** More figures for the history. */
  measure?(model: tf.LayersModel): Promise<Record<string, number>>;
  onProgress: OnProgress;
}

/** Every command trains its networks with this. */
export async function train(model: tf.LayersModel, recipe: Recipe, course: Course) {
  const {training, validation, checkpoint, measure, onProgress} = course;
  const {epochs, stepsPerEpoch, batchSize, seed} = recipe;
  const steps = epochs * stepsPerEpoch;
  const {compile, schedule, clipNorm} = OPTIMIZERS[recipe.optimizer](recipe, steps, model);
  model.compile(compile);
  const {initialEpoch, history: logged} =
    checkpoint && existsSync(join(checkpoint, 'checkpoint.json'))
      ? await loadCheckpoint(checkpoint, model)
      : {initialEpoch: 0, history: {} as History};
  const start = performance.now() / 1000 - (logged.seconds?.at(-1) ?? 0);

  async function onEpochEnd(epoch: number, logs: tf.Logs) {
    // What is added to the logs is kept in the checkpoint.
    Object.assign(logs, await measure?.(model), {seconds: performance.now() / 1000 - start});
    for (const [name, value] of Object.entries(logs)) (logged[name] ??= []).push(value);
    if (checkpoint && epoch + 1 < epochs) await saveCheckpoint(model, checkpoint);
  }
  const batches = () =>
    training.shuffled(batchSize, new bayes.Rng(seed, 'shuffle'), initialEpoch * stepsPerEpoch);
  if (initialEpoch < epochs) {
    await bayes.fitDataset(model, batches, {
      numExamples: course.numExamples ?? training.count,
      epochs,
      initialEpoch,
      batchesPerEpoch: stepsPerEpoch,
      validationData: validation && (() => validation.batches(batchSize)),
      callbacks: [schedule, {onEpochEnd}],
      clipNorm,
      seed,
      onProgress,
    });
    if (checkpoint) await saveCheckpoint(model, checkpoint);
  }
  const {seconds = [], ...history} = logged;
  return {history, seconds: seconds.at(-1) ?? 0};
}
