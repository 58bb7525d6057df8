import {appendFileSync, createReadStream, mkdirSync} from 'node:fs';
import {dirname} from 'node:path';
import {createInterface} from 'node:readline';
import {refuse} from '../core/options';
import type {SimulationStore} from '../sbi/simulation/store';
import {explained} from './disk/failure';

const HEADER = JSON.stringify({format: 'tfjs-bayes/simulations', version: 1});

function parseEntry(line: string): [key: string, value: unknown] | undefined {
  try {
    const {key, value} = JSON.parse(line);
    return [key, value];
  } catch {
    // A kill cut this line short. Its run is simply made again.
    return undefined;
  }
}

/** The file's entries. A file that is missing or empty is given its header. */
async function open(path: string): Promise<Map<string, unknown>> {
  mkdirSync(dirname(path), {recursive: true});
  appendFileSync(path, '');
  const entries = new Map<string, unknown>();
  const input = createReadStream(path);
  let isEmpty = true;
  try {
    for await (const line of createInterface({input, crlfDelay: Infinity})) {
      if (isEmpty && line.trim() !== HEADER) {
        throw new Error(
          'it is not a file of simulations that this release wrote, so it was left as it is.',
        );
      }
      const entry = isEmpty ? undefined : parseEntry(line);
      if (entry) entries.set(...entry);
      isEmpty = false;
    }
  } finally {
    input.destroy();
  }
  if (isEmpty) appendFileSync(path, HEADER);
  return entries;
}

/**
 * A `store` for `sbi.simulate` and `sbi.sequential` that appends each run to a file, as a line of
 * JSON. Nothing is ever overwritten, so a kill loses only the runs that were under way.
 *
 * @example
 * await sbi.simulate(prior, simulator, {count: 1000, seed: 1, store: simulationStore('runs.jsonl')});
 */
export function simulationStore(path: string): SimulationStore {
  const where = 'simulationStore';
  if (typeof path !== 'string' || path === '' || /^\w{2,}:\/\//.test(path)) {
    refuse(where, 'the file', 'a path, not a URL', path);
  }
  let opening: Promise<Map<string, unknown>> | undefined;
  const entries = () => (opening ??= explained(`${where}: cannot use ${path}`, () => open(path)));
  return {
    get: async (key) => (await entries()).get(key),
    async set(key, value) {
      const known = await entries();
      // The line break comes first, so that it also ends a line that was cut short.
      const line = `\n${JSON.stringify({key, value})}`;
      await explained(`${where}: cannot write to ${path}`, () => appendFileSync(path, line));
      known.set(key, value);
    },
  };
}
