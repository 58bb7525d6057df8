import {describeOutliers, isOutlier} from '../../core/math/scale';
import type {Warn} from '../../core/warnings';
import {fitScale, measure, standardScore} from './scaler';
import {columnOf, type Table64} from './tables';

/** A table whose rows belong to the simulations, one or several consecutive rows to each. */
export interface Screened {
  /** NaN marks padding. */
  table: Table64;
  /** What a message calls column j. */
  describe(j: number): string;
}

/** The end of a long tail is no outlier if the column's own scaling brings it within this. */
const MAX_SCORE = 10;
/** Outliers in more than this share of the simulations are part of what the simulator does. */
const MAX_DROPPED = 0.2;
const MOST_DESCRIBED = 3;

export const columnsOf = (name: string, table: Table64): Screened => ({
  table,
  describe: (j) => `column ${j} of ${name}`,
});

/**
 * The indices of the simulations to train on. One wild value would dominate a least-squares fit and
 * the held-out loss however it was scaled, so its simulation is left out, with a warning.
 *
 * @param rowNumbers what messages call each simulation.
 */
export function rowsWithoutOutliers(parts: Screened[], rowNumbers: number[], warn: Warn): number[] {
  const wild = new Set<number>();
  const sentences: string[] = [];
  for (const {table, describe} of parts) {
    const simulationOf = (row: number) => Math.floor((row * rowNumbers.length) / table.shape[0]);
    for (let j = 0; j < table.shape[1]; j++) {
      const column = columnOf(table, j);
      const scale = measure(column);
      if (!scale.outliers) continue;
      const others = fitScale(column.filter((value) => !isOutlier(scale, value)));
      const isWild = (value: number) =>
        isOutlier(scale, value) && Math.abs(standardScore(others, value)) > MAX_SCORE;
      if (!isWild(scale.outliers.value)) continue;
      column.forEach((value, row) => isWild(value) && wild.add(simulationOf(row)));
      const row = rowNumbers[simulationOf(scale.outliers.row)];
      sentences.push(describeOutliers(describe(j), scale, {...scale.outliers, row}));
    }
  }
  const all = [...rowNumbers.keys()];
  if (wild.size === 0) return all;
  const areKept = wild.size > MAX_DROPPED * all.length;
  const outcome = areKept
    ? 'They are too many to leave out, and are read on a logarithmic scale. If they stand for ' +
      'missing values, replace them.'
    : 'They were left out. If they are real, take the logarithm of that column.';
  warn(
    `${sentences.slice(0, MOST_DESCRIBED).join(' Also, ')} ` +
      `Rows with such values: ${wild.size} of ${all.length}. ${outcome}`,
  );
  return areKept ? all : all.filter((row) => !wild.has(row));
}
