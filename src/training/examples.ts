import type * as tfl from '@tensorflow/tfjs-layers';
import {readBatches, type Batches, type Dataset} from '../core/batches';
import {refuse} from '../core/options';
import type {Reporter} from '../core/progress';
import * as feeds from '../tfjs/model/feeds';
import type {Feeds, Port, Rows} from '../tfjs/model/feeds';
import {checkLabels, checkResolution, targetPorts, type Target} from './targets';

/** Checked inputs and targets on the host, with equally many rows. */
export interface Examples {
  xs: Rows[];
  ys: Rows[];
}

export interface Batch {
  xs: Feeds;
  ys: Feeds;
}

/** A tf.data dataset, an array of batches, or a function that starts a pass over the batches. */
export type TrainingData = Dataset<unknown> | readonly Batch[] | (() => Batches<Batch>);

/** Starts a pass over the data. */
export type Pass = () => AsyncIterable<Examples> | Iterable<Examples>;

/** Reads users' data against the shapes that a compiled model takes. */
export class ExampleReader {
  private readonly inputs: Port[];
  private readonly targets: Target[];

  constructor(
    private readonly where: string,
    model: tfl.LayersModel,
  ) {
    this.inputs = feeds.inputPorts(model);
    this.targets = targetPorts(where, model);
  }

  async read(x: Feeds, y: Feeds, [xName, yName]: string[]): Promise<Examples> {
    const xs = await feeds.readFeeds(this.where, xName, x, this.inputs);
    const ys = await feeds.readFeeds(this.where, yName, y, this.targets);
    feeds.checkSameRows(this.where, `${xName} and ${yName}`, [xs[0], ys[0]]);
    this.targets.forEach(
      ({classes}, i) => classes && checkLabels(this.where, yName, ys[i], classes),
    );
    return {xs, ys};
  }

  /** For a whole training set: the rows of one batch may lie close together by chance. */
  checkResolution(name: string, y: Feeds): void {
    feeds.asList(this.where, name, y, this.targets).forEach((data, i) => {
      const {dimensions} = this.targets[i];
      if (dimensions) checkResolution(this.where, name, data, dimensions);
    });
  }

  async pair(name: string, pair: unknown, batchSize: number): Promise<Pass> {
    if (!Array.isArray(pair) || pair.length !== 2) refuse(this.where, name, '[x, y]', pair);
    const examples = await this.read(pair[0], pair[1], [`${name}[0]`, `${name}[1]`]);
    return () => inBatches(examples, batchSize);
  }

  stream(name: string, data: TrainingData): Pass {
    if (typeof data !== 'function' && !Array.isArray(data) && !('iterator' in Object(data))) {
      // A generator object would be used up by the first epoch.
      refuse(this.where, name, 'a tf.data dataset or a function that returns the batches', data);
    }
    const read = (batch: unknown, index: number) => {
      const {xs, ys} = Object(batch) as Partial<Batch>;
      const label = `batch ${index} of ${name}`;
      if (xs === undefined || ys === undefined) refuse(this.where, label, '{xs, ys}', batch);
      return this.read(xs, ys, [`in ${label}, xs`, `in ${label}, ys`]);
    };
    return () =>
      readBatches<unknown, Examples>(this.where, typeof data === 'function' ? data() : data, read);
  }
}

export const countRows = (examples: Examples): number => examples.xs[0].shape[0];

function mapRows({xs, ys}: Examples, pick: (table: Rows) => Rows): Examples {
  return {xs: xs.map(pick), ys: ys.map(pick)};
}

export function sliceExamples(examples: Examples, start: number, end: number): Examples {
  return mapRows(examples, (table) => feeds.sliceRows(table, start, end));
}

export function* inBatches(examples: Examples, size: number, order?: Int32Array) {
  for (let start = 0; start < countRows(examples); start += size) {
    yield order
      ? mapRows(examples, (table) => feeds.gatherRows(table, order.subarray(start, start + size)))
      : sliceExamples(examples, start, start + size);
  }
}

/** `pass`, with room for timers and cancelling between its batches. */
export function paced(pass: Pass, reporter: Reporter): Pass {
  return async function* () {
    for await (const batch of pass()) {
      await reporter.pause();
      yield batch;
    }
  };
}

/** The first `count` batches of each pass, or all of them. */
export function limited(pass: Pass, count = Infinity): Pass {
  return async function* () {
    let taken = 0;
    for await (const batch of pass()) {
      yield batch;
      if (++taken >= count) return;
    }
  };
}
