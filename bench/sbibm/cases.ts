import {readdir, readFile} from 'node:fs/promises';
import {join} from 'node:path';
import Papa from 'papaparse';
import * as sbi from 'tfjs-bayes/sbi';
import type {Task} from './tasks';

/** An observation, with draws from its true posterior. */
export interface Case {
  observation: number;
  x: number[];
  reference: number[][];
}

/** Rows of `width` numbers under one line of names. */
async function readCsv(path: string, width: number): Promise<number[][]> {
  const text = new TextDecoder().decode(await readFile(path));
  const [header, ...rows] = Papa.parse<unknown[]>(text, {
    delimiter: ',',
    dynamicTyping: true,
    skipEmptyLines: 'greedy',
  }).data;
  const isNumbers = (row: unknown[]) => row.length === width && row.every(Number.isFinite);
  if (rows.length === 0 || isNumbers(header))
    throw new Error(`${path} needs a line of names, then rows of numbers.`);
  const bad = rows.findIndex((row) => !isNumbers(row));
  if (bad >= 0) {
    throw new Error(
      `${path}: row ${bad + 1} must be ${width} numbers with commas between, got '${rows[bad]}'.`,
    );
  }
  return rows as number[][];
}

/** @param draws how many to make where the posterior has a closed form, and so no file. */
export async function readCases(directory: string, task: Task, draws: number): Promise<Case[]> {
  const files = await readdir(directory);
  const numbers = files
    .flatMap((file) => /^observation-(\d+)\.csv$/.exec(file)?.[1] ?? [])
    .map(Number);
  if (numbers.length === 0) throw new Error(`${directory} holds no observation-K.csv.`);
  const example = await sbi.simulate(task.prior, task.simulator, {count: 1, seed: 0});
  const read = async (observation: number) => {
    const [x] = await readCsv(
      join(directory, `observation-${observation}.csv`),
      example.x[0].length,
    );
    const reference = task.exactPosterior
      ? (await sbi.simulate(task.exactPosterior(x), () => 0, {count: draws, seed: -observation}))
          .theta
      : await readCsv(join(directory, `reference-${observation}.csv`), example.theta[0].length);
    return {observation, x, reference};
  };
  return Promise.all(numbers.sort((a, b) => a - b).map(read));
}
