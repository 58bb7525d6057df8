import {checkOptions, integerCheck} from '../core/options';
import {CONTROLS, Reporter, type Controls} from '../core/progress';
import {resolveSeed} from '../core/random/seed';
import {warner, type WarningOptions} from '../core/warnings';

export interface SampleOptions extends Controls, WarningOptions {
  /** The number of draws. Default 1000. */
  count?: number;
  seed?: number;
}

export const checkRows = integerCheck(1, 10_000_000);

export function readSampleOptions(where: string, options: SampleOptions, more: string[] = []) {
  checkOptions(where, options, ['count', 'seed', ...more, ...CONTROLS]);
  return {
    count: checkRows(where, 'count', options.count ?? 1000),
    seed: resolveSeed(where, options.seed),
    warn: warner(where, options),
    reporter: new Reporter(where, options),
  };
}

export function readWarningOptions(where: string, options: WarningOptions) {
  checkOptions(where, options, ['onWarning']);
  return warner(where, options);
}
