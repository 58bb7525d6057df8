import * as tf from '@tensorflow/tfjs-core';
import * as tfl from '@tensorflow/tfjs-layers';
import * as check from '../core/options';
import {restore, takeSnapshot, type Snapshot} from './snapshot';

export interface EarlyStoppingArgs {
  /** The log to watch. Default `'val_loss'`. */
  monitor?: string;
  /** Epochs without improvement after which training stops. Default 10. */
  patience?: number;
  /** The least change that counts as an improvement. Default 0. */
  minDelta?: number;
  /** Default `'auto'`: `'max'` for accuracies, else `'min'`. */
  mode?: 'auto' | 'min' | 'max';
  /** Default true. */
  restoreBestWeights?: boolean;
}

const WHERE = 'earlyStopping';

export class EarlyStopping extends tfl.Callback {
  /** The best epoch of the last run, counted from 0. */
  bestEpoch?: number;
  private readonly monitor: string;
  private readonly patience: number;
  private readonly minDelta: number;
  private readonly sign: number;
  private readonly restores: boolean;
  private best = Infinity;
  private waited = 0;
  private weights?: Snapshot;

  constructor(args: EarlyStoppingArgs) {
    super();
    check.checkOptions(WHERE, args, [
      'monitor',
      'patience',
      'minDelta',
      'mode',
      'restoreBestWeights',
    ]);
    this.monitor = String(args.monitor ?? 'val_loss');
    this.patience = check.checkIndex(WHERE, 'patience', args.patience ?? 10);
    this.minDelta = check.checkNonNegative(WHERE, 'minDelta', args.minDelta ?? 0);
    const mode = check.checkChoice(WHERE, 'mode', args.mode ?? 'auto', ['auto', 'min', 'max']);
    this.sign = mode === 'max' || (mode === 'auto' && /acc/i.test(this.monitor)) ? -1 : 1;
    this.restores = check.checkFlag(WHERE, 'restoreBestWeights', args.restoreBestWeights ?? true);
  }

  override async onTrainBegin(): Promise<void> {
    [this.best, this.waited, this.weights, this.bestEpoch] = [Infinity, 0, undefined, undefined];
  }

  override async onEpochEnd(epoch: number, logs: Record<string, number | tf.Tensor> = {}) {
    const logged = logs[this.monitor];
    if (logged === undefined) {
      throw new Error(
        `${WHERE}: '${this.monitor}' is not among the logs (${Object.keys(logs).join(', ')}). ` +
          'Monitor one of those, or give validationData or validationSplit.',
      );
    }
    const value = this.sign * (logged instanceof tf.Tensor ? (await logged.data())[0] : logged);
    if (value < this.best - this.minDelta) {
      [this.best, this.waited, this.bestEpoch] = [value, 0, epoch];
      if (this.restores) this.weights = await takeSnapshot(this.model);
    } else if (++this.waited >= this.patience) {
      this.model.stopTraining = true;
    }
  }

  override async onTrainEnd(): Promise<void> {
    if (this.weights) restore(this.weights);
    this.weights = undefined;
  }
}
