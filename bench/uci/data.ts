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

/** `standard` tests on a random tenth of the rows, and `gap` on the middle third along one input. */
export const KINDS = ['standard', 'gap'];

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

/** `data.csv` has a header, then rows with the target last. */
function readTable(path: string): number[][] {
  const [header = [], ...cells] = readCells(path, ',');
  return cells.map((row, i) => {
    if (row.length === header.length && row.every(Number.isFinite)) return row as number[];
    throw new Error(`${path}: row ${i + 2} must hold ${header.length} numbers.`);
  });
}

/** `test-rows.txt` has a line of zero-based row numbers for each split. */
function readTestRows(path: string, table: number[][]): number[][] {
  return readCells(path, ' ').map((line, split) => {
    const rows = line.filter((cell) => cell !== null) as number[];
    if (rows.every((row) => Number.isInteger(row) && row in table)) return rows;
    throw new Error(`${path}: line ${split + 1} must list rows below ${table.length}.`);
  });
}

/** For each input, the middle third of the rows when sorted by it. Ties keep the file's order. */
function gapRows(table: number[][]): number[][] {
  const [start, end] = [1, 2].map((thirds) => Math.floor((thirds * table.length) / 3));
  return table[0].slice(0, -1).map((_, input) => {
    const order = [...table.keys()].sort((a, b) => table[a][input] - table[b][input]);
    return order.slice(start, end);
  });
}

/** With `validate`, a part of the training rows stands in for the test rows, which are not used. */
export function readSplits(folder: string, kind: string, validate: boolean): Split[] {
  const table = readTable(join(folder, 'data.csv'));
  const testRows =
    kind === 'gap' ? gapRows(table) : readTestRows(join(folder, 'test-rows.txt'), table);
  return testRows.map((rows, split) => {
    const tested = new Set(rows);
    const rest = table.filter((_, row) => !tested.has(row));
    const shuffled = Array.from(new Rng(split).permutation(rest.length), (row) => rest[row]);
    const kept = Math.round(HELD_OUT_SHARE * rest.length);
    const calibration = shuffled.splice(0, kept);
    const test = validate ? shuffled.splice(0, kept) : [...tested].map((row) => table[row]);
    return {training: toRows(shuffled), calibration: toRows(calibration), test: toRows(test)};
  });
}
