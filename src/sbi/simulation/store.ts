import {refuse, show} from '../../core/options';
import {resolveSeed} from '../../core/random/seed';

/**
 * Keeps finished runs, so that a call that was stopped can go on from there. The values are plain
 * JSON data, and both methods may be async. A `Map` will do within one process, and
 * `simulationStore(path)` of `tfjs-bayes/node` keeps them in a file.
 */
export interface SimulationStore {
  /** What was last set for `key`, or undefined. */
  get(key: string): unknown;
  set(key: string, value: unknown): unknown;
}

export function checkStore(where: string, store?: SimulationStore): SimulationStore | undefined {
  if (store === undefined) return undefined;
  if (typeof store?.get === 'function' && typeof store.set === 'function') return store;
  return refuse(where, 'store', 'a Map, or simulationStore(path) from tfjs-bayes/node', store);
}

export function wrongStore(where: string, difference: string): never {
  throw new Error(
    `${where}: the store holds the runs of another call: ${difference}. Repeat that call, or use ` +
      'an empty store.',
  );
}

/**
 * Records what decides the runs, or checks it against the record. It returns the seed, which is the
 * recorded one unless the user gave one.
 */
export async function openStore(
  where: string,
  store: SimulationStore | undefined,
  given: {seed?: number; [setting: string]: unknown},
): Promise<number> {
  const recorded = (await store?.get('settings')) as typeof given | null | undefined;
  const seed = resolveSeed(where, given.seed ?? recorded?.seed);
  const settings = {function: where, ...given, seed};
  if (recorded == null) await store?.set('settings', settings);
  for (const [key, value] of recorded ? Object.entries(settings) : []) {
    if (JSON.stringify(value) === JSON.stringify(recorded?.[key])) continue;
    wrongStore(where, `its ${key} was ${show(recorded?.[key])}, not ${show(value)}`);
  }
  return seed;
}
