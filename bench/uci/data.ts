import {readFileSync} from 'node:fs';
import {join} from 'node:path';
import Papa from 'papaparse';
import {Rng} from 'tfjs-bayes';

export const DATA_SETS = ['concrete', 'energy', 'yacht'];

/** The share of a split's training rows that is kept back to calibrate, and to validate. */
const HELD_OUT_SHARE = 0.1;

export interface Rows {
  x: number[][];
  y: number[];
}

export interface Split {
  training: Rows;
  calibration: Rows;
  test: Rows;
}

function readCells(path: string, delimiter: string): unknown[][] {
  const options = {delimiter, dynamicTyping: true, skipEmptyLines: 'greedy'} as const;
  return Papa.parse<unknown[]>(readFileSync(path, 'utf8'), options).data;
}

function toRows(table: number[][]): Rows {
  return {x: table.map((row) => row.slice(0, -1)), y: table.map((row) => row[row.length - 1])};
}

/**
 * Reads `data.csv` (a header, then rows with the target last) and `test-rows.txt` (a line of
 * zero-based row numbers for each split). With `validate`, a part of the training rows stands in
 * for the test rows, which are not used.
 */
export function readSplits(folder: string, validate: boolean): Split[] {
  const [dataPath, splitsPath] = ['data.csv', 'test-rows.txt'].map((name) => join(folder, name));
  const [header = [], ...cells] = readCells(dataPath, ',');
  const table = cells.map((row, i) => {
    if (row.length === header.length && row.every(Number.isFinite)) return row as number[];
    throw new Error(`${dataPath}: row ${i + 2} must hold ${header.length} numbers.`);
  });
  return readCells(splitsPath, ' ').map((line, split) => {
    const tested = new Set(line.filter((cell) => cell !== null) as number[]);
    if (![...tested].every((row) => Number.isInteger(row) && row in table)) {
      throw new Error(`${splitsPath}: line ${split + 1} must list rows below ${table.length}.`);
    }
    const rest = table.filter((_, row) => !tested.has(row));
    const shuffled = Array.from(new Rng(split).permutation(rest.length), (row) => rest[row]);
    const kept = Math.round(HELD_OUT_SHARE * rest.length);
    const calibration = shuffled.splice(0, kept);
    const test = validate ? shuffled.splice(0, kept) : [...tested].map((row) => table[row]);
    return {training: toRows(shuffled), calibration: toRows(calibration), test: toRows(test)};
  });
}
