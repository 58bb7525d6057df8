import {deviation, groups, mean} from 'd3-array';
import type {Scores} from './trial';

export interface Trial {
  dataSet: string;
  kind: string;
  method: string;
  split: number;
  scores: Scores;
}

const COLUMNS: [keyof Scores, heading: string, digits: number][] = [
  ['rmse', 'RMSE', 2],
  ['rawLogLikelihood', 'LL, raw', 2],
  ['logLikelihood', 'LL, calibrated', 2],
  ['rawCoverage', '95%, raw', 1],
  ['coverage', '95%, calibrated', 1],
  ['conformalCoverage', '95%, conformal', 1],
  ['trainingSeconds', 'CPU s', 1],
];

function meanAndError(values: (number | undefined)[], digits: number): string {
  if (values.includes(undefined)) return '';
  const error = (deviation(values) ?? NaN) / Math.sqrt(values.length);
  const centre = mean(values)?.toFixed(digits);
  return values.length > 1 ? `${centre} ± ${error.toFixed(digits)}` : `${centre}`;
}

/** A Markdown table for each data set and kind of split: the mean over splits ± its standard error. */
export function summarize(trials: Trial[]): string {
  const line = (cells: unknown[]) => `| ${cells.join(' | ')} |\n`;
  const headings = ['method', 'splits', ...COLUMNS.map(([, heading]) => heading)];
  const tables = groups(
    trials,
    (trial) => `${trial.dataSet}, ${trial.kind} splits`,
    (trial) => trial.method,
  ).map(([title, methods]) => {
    const rows = methods.map(([method, runs]) => [
      method,
      runs.length,
      ...COLUMNS.map(([key, , digits]) =>
        meanAndError(
          runs.map((run) => run.scores[key]),
          digits,
        ),
      ),
    ]);
    return `## ${title}\n\n${[headings, headings.map(() => '---'), ...rows].map(line).join('')}`;
  });
  return tables.join('\n');
}
