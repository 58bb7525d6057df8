import * as tfl from '@tensorflow/tfjs-layers';
import {Reporter} from '../core/progress';
import {checkTrainable} from '../kernels';
import {checkModel} from '../tfjs/model/check-model';
import {toTensor} from '../tfjs/model/feeds';
import {klTermsOf} from '../layers/kl';
import {layersOf} from '../tfjs/model/walk';
import {callbackList} from './callback-list';
import {clipGradients} from './clip';
import {paced, type Examples, type Pass} from './examples';
import {LossParts} from './loss-parts';
import type {TrainingOptions} from './options';
import {takeSnapshot} from './snapshot';
import {measureStatistics} from './statistics';
import {TrainingMonitor} from './monitor';

interface BatchSource {
  /** One pass over the training rows, for their statistics. */
  onePass: Pass;
  batchesOf(epoch: number): AsyncIterable<Examples> | Iterable<Examples>;
  /** Batches in an epoch, where that is known. */
  steps: number | null;
  numExamples: number | null;
  batchSize: number | null;
  validation?: Pass;
}

/** The model that does the training: a Sequential hands it to one that it builds inside. */
export function compiledCore(where: string, model: tfl.LayersModel): tfl.LayersModel {
  checkModel(where, model);
  if (!model.built || !model.optimizer) {
    throw new Error(`${where}: call model.compile({optimizer, loss}) first.`);
  }
  const core: tfl.LayersModel = model instanceof tfl.Sequential ? model['model'] : model;
  if (core.lossFunctions.some((loss) => typeof loss !== 'function')) {
    throw new Error(
      `${where}: an output has no loss. tf.js does not save one that is a function, such as ` +
        'gaussianNll, so call model.compile({optimizer, loss}) after loading.',
    );
  }
  return core;
}

/** `source` as the dataset that stock `fitDataset` reads. */
function asDataset(source: BatchSource, firstEpoch: number, monitor: TrainingMonitor) {
  let epoch = firstEpoch;
  // The body waits for the first `next`, so the spare iterator that tf.js asks for costs nothing.
  async function* batches() {
    try {
      for await (const {xs, ys} of source.batchesOf(epoch++)) {
        yield {xs: xs.map(toTensor), ys: ys.map(toTensor)};
      }
    } catch (reason) {
      monitor.fail(reason);
    }
  }
  let current: AsyncGenerator | undefined;
  return {
    size: source.steps,
    iterator: async () => (current = batches()),
    close: () => current?.return(undefined),
  };
}

/** Runs stock `fitDataset` with the KL scaled, the statistics set and the logs completed. */
export async function train(
  where: string,
  model: tfl.LayersModel,
  source: BatchSource,
  options: TrainingOptions,
): Promise<tfl.History> {
  const {epochs = 1, initialEpoch = 0, classWeight, seed, signal} = options;
  const reporter = new Reporter(where, options);
  checkTrainable(layersOf(model).map((layer) => layer.getClassName()));
  await measureStatistics(where, model, paced(source.onePass, reporter));
  const weights = await takeSnapshot(model);
  if (model['isTraining']) throw new Error(`${where}: the model is already being trained.`);
  for (const term of klTermsOf(model)) term.countedExamples = source.numExamples;

  const parts = new LossParts(model);
  const unclip = options.clipNorm && clipGradients(model.optimizer, options.clipNorm);
  const validation = source.validation && paced(source.validation, reporter);
  const params = {samples: source.numExamples, batchSize: source.batchSize, initialEpoch};
  const monitor = new TrainingMonitor({where, parts, reporter, weights, seed, validation, params});
  const callbacks = callbackList(options, (reason) => monitor.fail(reason));
  const dataset = asDataset(source, initialEpoch, monitor);
  try {
    const stock = {epochs, initialEpoch, classWeight, callbacks: [monitor, ...callbacks]};
    return await model.fitDataset(dataset as never, {...stock, verbose: 0});
  } catch (error) {
    // Cancelling keeps what was learned; a fault goes back to the last whole epoch.
    if (!signal?.aborted) monitor.rollBack();
    throw error;
  } finally {
    parts.detach();
    if (unclip) unclip();
    await dataset.close();
  }
}
