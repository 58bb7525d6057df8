import {join} from 'node:path';
import {readJson, writeFile} from '../cli/files';
import type {History} from '../training';
import type {evaluate} from './evaluate';
import {idOf, type Run} from './plan';
import type {Preset, PresetName} from './presets';
import type {measureSpectra} from './spectra';

export type Outcome = Awaited<ReturnType<typeof evaluate>> & {history: History; seconds: number};

/** A pilot's rate may be too high to train at all, which is a result too. */
export type Ending = Outcome | {diverged: true};

export const isScored = (ending?: Ending): ending is Outcome => !!ending && !('diverged' in ending);

/** All that the report is made from. */
export interface Results {
  version: 1;
  name: PresetName;
  preset: Preset;
  seed: number;
  backend: string;
  spectra?: ReturnType<typeof measureSpectra>;
  runs: Record<string, Ending>;
}

const pathOf = (out: string, run: Run) => join(out, 'runs', `${idOf(run)}.json`);

/** A folder, which is removed once the run's outcome is saved. */
export const checkpointOf = (out: string, run: Run) => join(out, 'runs', `${idOf(run)}.checkpoint`);

export const savedOutcome = (out: string, run: Run) => readJson<Ending>(pathOf(out, run));

/** Five digits are more than any figure deserves, and keep the file small. */
export function writeRounded(path: string, value: unknown): void {
  const round = (_: string, item: unknown) =>
    typeof item === 'number' && !Number.isInteger(item) ? Number(item.toPrecision(5)) : item;
  writeFile(path, `${JSON.stringify(value, round)}\n`);
}

export const saveOutcome = (out: string, run: Run, outcome: Ending) =>
  writeRounded(pathOf(out, run), outcome);

export function readResults(path: string): Results {
  const results = readJson<Results>(path);
  if (results?.version === 1 && results.runs && results.preset) return results;
  throw new Error(`${path} is not a results.json that reproduce wrote.`);
}

export function outcomeOf({runs}: Results, run: Run): Outcome {
  const outcome = runs[idOf(run)];
  if (isScored(outcome)) return outcome;
  throw new Error(`The results lack the run ${idOf(run)}.`);
}
