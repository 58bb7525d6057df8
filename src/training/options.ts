import type * as tfl from '@tensorflow/tfjs-layers';
import * as check from '../core/options';
import {CONTROLS, type Controls} from '../core/progress';
import type {Warn} from '../core/warnings';
import {checkCallback, type AnyCallback} from './callbacks/list';

/** What `fit` and `fitDataset` share. The options of `model.fit` keep their meaning. */
export interface TrainingOptions
  extends Controls, Pick<tfl.ModelFitArgs, 'epochs' | 'initialEpoch' | 'yieldEvery'> {
  /** Above 0, prints each epoch's logs. Default 0. */
  verbose?: tfl.ModelFitArgs['verbose'];
  /** Instances and plain objects may be mixed. */
  callbacks?: AnyCallback | AnyCallback[];
  /** How many times a training row, pixel or step of each class counts, such as `{0: 1, 1: 5}`. */
  classWeight?: tfl.ModelFitArgs['classWeight'];
  /** With `'ignore'`, a target that is NaN is left out of the likelihood. Default `'error'`. */
  missingTargets?: 'error' | 'ignore';
  /** Rows to a batch, for `validationData` given as `[x, y]`. */
  validationBatchSize?: number;
  /** Any integer. It covers the order of the rows and the noise of our layers. */
  seed?: number;
  /** The largest joint L2 norm of a step's gradients; larger ones are scaled down. */
  clipNorm?: number;
}

const OPTIONS = [
  ...['epochs', 'initialEpoch', 'callbacks', 'validationData', 'validationBatchSize'],
  ...['classWeight', 'missingTargets', 'yieldEvery', 'verbose', 'seed', 'clipNorm', ...CONTROLS],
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
  check.checkChoice(where, 'missingTargets', options.missingTargets ?? 'error', [
    'error',
    'ignore',
  ]);
  const yieldEvery = options.yieldEvery ?? 'auto';
  if (typeof yieldEvery === 'number') check.checkNonNegative(where, 'yieldEvery', yieldEvery);
  else check.checkChoice(where, 'yieldEvery', yieldEvery, ['auto', 'batch', 'epoch', 'never']);
  for (const callback of [options.callbacks ?? []].flat()) checkCallback(where, callback);
}

/** Warns of options that are valid, but have no effect beside the others. */
export function warnOfIdleOptions(options: TrainingOptions, warn: Warn): void {
  const {epochs = 1, initialEpoch = 0} = options;
  if (initialEpoch > epochs) {
    warn(
      `nothing is trained, because initialEpoch is ${initialEpoch} and epochs is ${epochs}. ` +
        'epochs is the epoch at which to end, not how many more to run.',
    );
  }
  const has = (name: string) => Boolean(Reflect.get(options, name));
  if (has('validationData') && has('validationSplit')) {
    warn('validationSplit is not used, because validationData is given.');
  }
  if (has('validationData') || has('validationSplit')) return;
  for (const name of ['validationBatchSize', 'validationBatches'].filter(has)) {
    warn(`${name} is not used, because there is no validationData.`);
  }
}
