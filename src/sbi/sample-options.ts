import * as tf from '@tensorflow/tfjs-core';
import {formatShape} from '../core/data';
import {checkFlag, checkOptions, integerCheck} from '../core/options';
import {CONTROLS, Reporter, type Controls} from '../core/progress';
import {resolveSeed} from '../core/random/seed';

export interface SampleOptions extends Controls {
  /** The number of draws. Default 1000. */
  count?: number;
  seed?: number;
}

export interface IidOptions {
  /**
   * Whether x is a list of independent observations of the same parameters. The posteriors of `nle`
   * and `syntheticLikelihood` can combine them.
   */
  iid?: boolean;
}

export const checkRows = integerCheck(1, 10_000_000);

/** The keys that each kind of call takes. */
export const DENSITY_KEYS = ['iid', 'onWarning'];
export const SEARCH_KEYS = ['iid', 'seed', ...CONTROLS];
export const SAMPLE_KEYS = ['count', ...SEARCH_KEYS];

export function readCallOptions(
  where: string,
  options: SampleOptions & IidOptions,
  keys: string[],
) {
  checkOptions(where, options, keys);
  return {
    where,
    count: checkRows(where, 'count', options.count ?? 1000),
    seed: resolveSeed(where, options.seed),
    iid: checkFlag(where, 'iid', options.iid ?? false),
    reporter: new Reporter(where, options),
  };
}

/** A call's name and its checked options. */
export type Call = ReturnType<typeof readCallOptions>;

/** A posterior's warning without the name of its method, for a caller that passes it on. */
export const withoutCaller = (message: string) =>
  message.replace(/^(posterior|ensemble)\.\w+: /, '');

/** The most that a JavaScript heap holds by default. */
const MAX_BYTES = 4e9;
const BYTES_PER_ARRAY = 48;

/** Refuses to make nested arrays of a shape that would exhaust memory. */
export function checkMemory(where: string, name: string, shape: number[], advice: string): void {
  const bytes = shape.reduce(
    (total, length, axis) =>
      total + tf.util.sizeFromShape(shape.slice(0, axis)) * (BYTES_PER_ARRAY + 8 * length),
    0,
  );
  if (bytes <= MAX_BYTES) return;
  throw new Error(
    `${where}: ${name} would have shape ${formatShape(shape)} and need ${(bytes / 1e9).toFixed(1)} GB ` +
      `of memory, but the limit is ${MAX_BYTES / 1e9} GB. ${advice}`,
  );
}

export function checkDrawsFit({where, count}: Call, dimensions: number): void {
  checkMemory(where, 'the draws', [count, dimensions], 'Lower `count`.');
}
