import type * as tfl from '@tensorflow/tfjs-layers';
import {checkCount, checkFlag, checkRate} from '../core/options';
import type {Feeds} from '../tfjs/model/feeds';
import {Rng} from '../core/random/rng';
import {resolveSeed} from '../core/random/seed';
import {countRows, ExampleReader, inBatches, sliceExamples, type Pass} from './examples';
import {checkTrainingOptions, type TrainingOptions} from './options';
import {compiledCore, train} from './train';

export interface FitOptions extends TrainingOptions {
  /** Default 32. */
  batchSize?: number;
  /** Default true: a new order of the rows for each epoch. */
  shuffle?: boolean;
  /** The share of the rows, taken from the end, that validates. `validationData` overrides it. */
  validationSplit?: number;
  validationData?: [Feeds, Feeds];
}

/**
 * Trains a compiled model on mean NLL + β · ΣKL / N, with N the number of training rows.
 *
 * The first call sets the statistics of heads and `standardize` layers. The history holds `nll` and
 * `kl` (the scaled term) beside `loss`, and validation meets the same noise in every epoch. If
 * training fails, the weights are those of the last whole epoch.
 *
 * @example
 * const {history} = await bayes.fit(model, x, y, {epochs: 100, validationSplit: 0.1, seed: 3});
 */
export async function fit(
  model: tfl.LayersModel,
  x: Feeds,
  y: Feeds,
  options: FitOptions = {},
): Promise<tfl.History> {
  const where = 'fit';
  checkTrainingOptions(where, options, ['batchSize', 'shuffle', 'validationSplit']);
  const batchSize = checkCount(where, 'batchSize', options.batchSize ?? 32);
  const shuffle = checkFlag(where, 'shuffle', options.shuffle ?? true);
  const split = checkRate(where, 'validationSplit', options.validationSplit ?? 0);
  const {validationData, validationBatchSize = batchSize} = options;
  const core = compiledCore(where, model);
  const reader = new ExampleReader(where, core);

  let examples = await reader.read(x, y, ['x', 'y']);
  reader.checkResolution('y', y);
  let validation: Pass | undefined;
  if (validationData != null) {
    validation = await reader.pair('validationData', validationData, validationBatchSize);
  } else if (split > 0) {
    const rows = countRows(examples);
    const kept = Math.floor(rows * (1 - split));
    if (kept === 0) {
      throw new Error(
        `${where}: validationSplit ${split} leaves none of ${rows} rows to train on.`,
      );
    }
    const held = sliceExamples(examples, kept, rows);
    validation = () => inBatches(held, validationBatchSize);
    examples = sliceExamples(examples, 0, kept);
  }

  const numExamples = countRows(examples);
  const seed = resolveSeed(where, options.seed);
  const orderOf = (epoch: number) => new Rng(seed, 'shuffle', epoch).permutation(numExamples);
  const source = {
    onePass: () => inBatches(examples, batchSize),
    batchesOf: (epoch: number) =>
      inBatches(examples, batchSize, shuffle ? orderOf(epoch) : undefined),
    steps: Math.ceil(numExamples / batchSize),
    numExamples,
    batchSize,
    validation,
  };
  return train(where, core, source, options);
}
