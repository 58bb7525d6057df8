import type {Reporter} from '../../core/progress';
import {gatherRows, sliceRows, type Rows} from '../../tfjs/model/feeds';

/** Checked data on the host, with equally many rows. All but `xs` have an entry for each output. */
export interface Examples {
  xs: Rows[];
  /** Finite everywhere: a target that is not observed holds a placeholder. */
  ys: Rows[];
  /** A weight for each row, or for each pixel or step. Undefined where all are 1. */
  weights: (Rows | undefined)[];
  /** Shaped as the targets, with 0 where one is missing or is padding. Undefined where none is. */
  observed: (Rows | undefined)[];
}

/** Starts a pass over the batches. */
export type Pass = () => AsyncIterable<Examples> | Iterable<Examples>;

export const countRows = (examples: Examples): number => examples.xs[0].shape[0];

function mapRows(examples: Examples, pick: (table: Rows) => Rows): Examples {
  const {xs, ys, weights, observed} = examples;
  const pickAny = (table?: Rows) => table && pick(table);
  return {
    xs: xs.map(pick),
    ys: ys.map(pick),
    weights: weights.map(pickAny),
    observed: observed.map(pickAny),
  };
}

export function sliceExamples(examples: Examples, start: number, end: number): Examples {
  return mapRows(examples, (table) => sliceRows(table, start, end));
}

export function pickExamples(examples: Examples, rows: Int32Array): Examples {
  return mapRows(examples, (table) => gatherRows(table, rows));
}

export function* inBatches(examples: Examples, size: number, order?: Int32Array) {
  for (let start = 0; start < countRows(examples); start += size) {
    yield order
      ? pickExamples(examples, order.subarray(start, start + size))
      : sliceExamples(examples, start, start + size);
  }
}

/** `pass`, with room for timers and cancelling between its batches. */
export function interruptible(pass: Pass, reporter: Reporter): Pass {
  return async function* () {
    for await (const batch of pass()) {
      await reporter.pause();
      yield batch;
    }
  };
}

/** The first `count` batches of each pass, or all of them. */
export function limited(pass: Pass, count = Infinity): () => AsyncGenerator<Examples, void> {
  return async function* () {
    let taken = 0;
    for await (const batch of pass()) {
      yield batch;
      if (++taken >= count) return;
    }
  };
}
