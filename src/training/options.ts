import type * as tfl from '@tensorflow/tfjs-layers';
import * as check from '../core/options';
import {CONTROLS, type Controls} from '../core/progress';

type AnyCallback = tfl.Callback | tfl.CustomCallback | tfl.CustomCallbackArgs;

/** What `fit` and `fitDataset` share. The stock options keep their meaning. */
export interface TrainingOptions
  extends
    Controls,
    Pick<tfl.ModelFitArgs, 'epochs' | 'initialEpoch' | 'classWeight' | 'yieldEvery'> {
  /** Above 0, prints each epoch's logs. Default 0. */
  verbose?: tfl.ModelFitArgs['verbose'];
  /** Instances and plain objects may be mixed. */
  callbacks?: AnyCallback | AnyCallback[];
  /** Rows to a batch, for `validationData` given as `[x, y]`. */
  validationBatchSize?: number;
  /** Any integer. It covers the order of the rows and the noise of our layers. */
  seed?: number;
  /** The largest joint L2 norm of a step's gradients; larger ones are scaled down. */
  clipNorm?: number;
}

const OPTIONS = [
  ...['epochs', 'initialEpoch', 'callbacks', 'validationData', 'validationBatchSize'],
  ...['classWeight', 'yieldEvery', 'verbose', 'seed', 'clipNorm', ...CONTROLS],
];

const HOOKS = [
  ...['onTrainBegin', 'onTrainEnd', 'onEpochBegin', 'onEpochEnd'],
  ...['onBatchBegin', 'onBatchEnd', 'onYield'],
];

export function checkTrainingOptions(
  where: string,
  options: TrainingOptions,
  more: string[],
): void {
  check.checkOptions(where, options, [...more, ...OPTIONS]);
  check.checkCount(where, 'epochs', options.epochs ?? 1);
  check.checkIndex(where, 'initialEpoch', options.initialEpoch ?? 0);
  check.checkCount(where, 'validationBatchSize', options.validationBatchSize ?? 1);
  check.checkInteger(where, 'seed', options.seed ?? 0);
  check.checkPositive(where, 'clipNorm', options.clipNorm ?? 1);
  for (const callback of [options.callbacks ?? []].flat()) {
    if (typeof callback !== 'object' || callback === null) {
      check.refuse(where, 'each callback', 'an object such as {onEpochEnd}', callback);
    }
    const hooks =
      'setModel' in callback ? [] : Object.keys(callback).filter((k) => /^on[A-Z]/.test(k));
    for (const hook of hooks) check.checkChoice(where, "a callback's hook", hook, HOOKS);
  }
}
