import * as tf from '@tensorflow/tfjs-core';
import * as tfl from '@tensorflow/tfjs-layers';
import type {Reporter} from '../core/progress';
import type {Pass} from './examples';
import type {LossParts} from './loss-parts';
import {seedNoise, underFixedNoise} from './noise';
import {isFinite, restore, takeSnapshot, type Snapshot} from './snapshot';
import {missingHeadHint} from './targets';
import {validate} from './validation';

interface MonitorArgs {
  where: string;
  parts: LossParts;
  reporter: Reporter;
  /** The weights before training. */
  weights: Snapshot;
  seed?: number;
  validation?: Pass;
  /** Handed on to the other callbacks, which stock `fitDataset` would not tell. */
  params: {samples: number | null; batchSize: number | null; initialEpoch: number};
}

type Logs = Record<string, number | tf.Tensor>;

/**
 * The first callback of a `bayes.fit`. It seeds each epoch, completes the logs, reports progress
 * and keeps the last finite weights.
 */
export class TrainingMonitor extends tfl.Callback {
  private failure?: {reason: unknown};
  private lastFinite: Snapshot;
  private epochLogs: tfl.Logs = {};
  private done = 0;
  private total = Infinity;

  constructor(private readonly run: MonitorArgs) {
    super();
    this.lastFinite = run.weights;
  }

  /** Ends the epoch, then throws. Throwing inside an epoch would leak the stock loop's tensors. */
  fail(reason: unknown): void {
    this.failure ??= {reason};
    this.model.stopTraining = true;
  }

  rollBack(): void {
    restore(this.lastFinite);
  }

  override setParams(params: tfl.Callback['params']): void {
    super.setParams(Object.assign(params, this.run.params));
    this.planSteps(params.steps as number | null);
  }

  private planSteps(perEpoch: number | null): void {
    const epochs = (this.params.epochs as number) - this.run.params.initialEpoch;
    if (perEpoch) this.total = epochs * perEpoch;
  }

  override async onEpochBegin(epoch: number): Promise<void> {
    // By epoch, so that a run resumed with initialEpoch meets the same noise.
    if (this.run.seed !== undefined) seedNoise(this.model, this.run.seed, 'training', epoch);
  }

  override async onBatchBegin(): Promise<void> {
    this.run.parts.beginStep();
  }

  override async onBatchEnd(_batch: number, logs: Logs = {}): Promise<void> {
    Object.assign(logs, this.run.parts.endStep(logs.size as number));
    // The last step is reported when training ends, with the final logs.
    if (++this.done < this.total) await this.report().catch((reason) => this.fail(reason));
  }

  override async onEpochEnd(epoch: number, logs: Logs = {}): Promise<void> {
    const {where, parts, validation, seed = 0} = this.run;
    for (const [name, value] of Object.entries(logs)) {
      if (value instanceof tf.Tensor)
        [logs[name]] = await value.data().finally(() => value.dispose());
    }
    Object.assign(logs, await parts.endEpoch());
    if (this.failure) throw this.failure.reason;
    const weights = await takeSnapshot(this.model);
    if (!Number.isFinite(logs.loss) || !isFinite(weights)) {
      throw new Error(
        `${where}: training diverged in epoch ${epoch + 1}, where the loss or the weights stopped ` +
          'being finite. The weights are back as they were before that epoch. Compile again with ' +
          'a new optimizer and a lower learning rate, set clipNorm, or standardize the inputs.' +
          missingHeadHint(this.model),
      );
    }
    if (validation) {
      const score = () => validate(where, this.model, validation);
      Object.assign(logs, await underFixedNoise(this.model, seed, score));
    }
    this.lastFinite = weights;
    if (this.total === Infinity) this.planSteps(this.done);
    this.epochLogs = {...logs} as tfl.Logs;
  }

  override async onTrainEnd(): Promise<void> {
    this.total = this.done;
    await this.report();
  }

  private report(): Promise<void> {
    const {done, total, epochLogs: logs} = this;
    return this.run.reporter.report({stage: 'training', done, total, logs});
  }
}
