import type * as tfl from '@tensorflow/tfjs-layers';
import {checkCount, checkPositive} from '../core/options';
import type {Feeds} from '../tfjs/model/feeds';
import {klTermsOf} from '../layers/kl';
import {ExampleReader, limited, type Examples, type Pass, type TrainingData} from './examples';
import {checkTrainingOptions, type TrainingOptions} from './options';
import {compiledCore, train} from './train';

export interface FitDatasetOptions extends TrainingOptions {
  /** N, the number of distinct training rows, not of batches. Needed by any layer with a KL. */
  numExamples?: number;
  /** Makes an epoch this many batches, wherever passes end. An endless dataset needs it. */
  batchesPerEpoch?: number;
  validationData?: TrainingData | [Feeds, Feeds];
  validationBatches?: number;
}

const WHERE = 'fitDataset';

/** The number of batches in a pass, where the source tells it. */
function sizeOf(data: unknown): number | null {
  return Array.isArray(data) ? data.length || null : (Object(data).size ?? null);
}

function checkEnds(name: string, data: unknown, option: string, limit?: number): void {
  if (limit !== undefined) checkCount(WHERE, option, limit);
  else if (sizeOf(data) === Infinity) {
    throw new Error(`${WHERE}: ${name} never ends, so ${option} is needed.`);
  }
}

function readNumExamples(model: tfl.LayersModel, given?: number): number | null {
  if (given != null) return checkPositive(WHERE, 'numExamples', given);
  if (klTermsOf(model).every((term) => term.numExamples !== null)) return null;
  throw new Error(
    `${WHERE}: the KL is divided by the number of training examples, which a dataset does not ` +
      'tell. Pass numExamples, or call bayes.setKlScale(model, {numExamples}) first.',
  );
}

async function readValidation(reader: ExampleReader, options: FitDatasetOptions) {
  const {validationData: data, validationBatches, validationBatchSize = 32} = options;
  if (data == null) return undefined;
  checkEnds('validationData', data, 'validationBatches', validationBatches);
  const pass =
    Array.isArray(data) && !('xs' in Object(data[0]))
      ? await reader.pair('validationData', data, validationBatchSize)
      : reader.stream('validationData', data as TrainingData);
  return limited(pass, validationBatches);
}

/** Epochs as whole passes, or as stretches of `length` batches, starting again when a pass ends. */
function epochsOf(pass: Pass, length = Infinity) {
  let batches: AsyncIterator<Examples> | undefined;
  async function* batchesOf() {
    for (let step = 0; step < length; step++) {
      let next = await batches?.next();
      if (!next || next.done) {
        if (length === Infinity && step > 0) return;
        batches = limited(pass)() as AsyncGenerator<Examples>;
        next = await batches.next();
      }
      if (next.done) {
        throw new Error(`${WHERE}: the dataset gave no batches. A generator is read only once.`);
      }
      yield next.value;
    }
  }
  return {batchesOf, close: () => batches?.return?.()};
}

/**
 * `fit` for data that is not all in memory, in batches of `{xs, ys}`. Setting the statistics of
 * heads and `standardize` layers reads one epoch's batches beforehand.
 *
 * @example
 * await bayes.fitDataset(model, dataset.batch(32), {numExamples: 50000, epochs: 10});
 */
export async function fitDataset(
  model: tfl.LayersModel,
  dataset: TrainingData,
  options: FitDatasetOptions = {},
): Promise<tfl.History> {
  checkTrainingOptions(WHERE, options, ['numExamples', 'batchesPerEpoch', 'validationBatches']);
  const core = compiledCore(WHERE, model);
  const {batchesPerEpoch} = options;
  checkEnds('the dataset', dataset, 'batchesPerEpoch', batchesPerEpoch);
  const reader = new ExampleReader(WHERE, core);
  const pass = reader.stream('the dataset', dataset);
  const {batchesOf, close} = epochsOf(pass, batchesPerEpoch);
  const source = {
    onePass: limited(pass, batchesPerEpoch),
    batchesOf,
    steps: batchesPerEpoch ?? sizeOf(dataset),
    numExamples: readNumExamples(core, options.numExamples),
    batchSize: null,
    validation: await readValidation(reader, options),
  };
  return train(WHERE, core, source, options).finally(close);
}
