import {checkOptions, integerCheck} from '../checks/options';
import {CONTROLS, Pacer, type Controls} from '../checks/progress';
import {resolveSeed} from '../random/seed';
import {warner, type WarningOptions} from './warnings';

export interface SampleOptions extends Controls, WarningOptions {
  /** The number of draws. Default 1000. */
  count?: number;
  seed?: number;
}

export const checkRows = integerCheck(1, 10_000_000);

export function readSampleOptions(where: string, options: SampleOptions, more: string[] = []) {
  checkOptions(where, options, ['count', 'seed', 'onWarning', ...more, ...CONTROLS]);
  return {
    count: checkRows(where, 'count', options.count ?? 1000),
    seed: resolveSeed(where, options.seed),
    warn: warner(where, options),
    pacer: new Pacer(where, options),
  };
}

export function readWarningOptions(where: string, options: WarningOptions) {
  checkOptions(where, options, ['onWarning']);
  return warner(where, options);
}
