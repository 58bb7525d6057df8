// Tables for the terminal.
import {PRIOR} from '../sky/cosmology';
import type {score, scoreBoth} from '../training';

export const PAPER_BEST = ['0.04', '-3.62'];

export const percent = (share: number) => `${(100 * share).toFixed(1)}%`;

/** Labels to the left, figures to the right. */
export function table(rows: string[][]): string {
  const width = (column: number) => Math.max(...rows.map((row) => row[column]?.length ?? 0));
  const pad = (cell: string, i: number) => (i ? cell.padStart(width(i)) : cell.padEnd(width(0)));
  return rows.map((row) => row.map(pad).join('   ')).join('\n');
}

type Scores = ReturnType<typeof score>;

export function scoreNames({coverage}: Scores): string[] {
  return ['summed MSE', 'NLL', ...coverage.map(({level}) => `in ${percent(level)}`)];
}

export function scoreCells({summedMse, nll, coverage}: Scores): string[] {
  return [summedMse.toFixed(4), nll.toFixed(2), ...coverage.map((one) => percent(one.observed))];
}

export function formatScores({uncalibrated, calibrated}: ReturnType<typeof scoreBoth>): string {
  return table([
    ['', ...scoreNames(calibrated)],
    ['before calibration', ...scoreCells(uncalibrated)],
    ['after calibration', ...scoreCells(calibrated)],
    ['guessing from the prior', '1.00', (1.5 * Math.log((2 * Math.PI * Math.E) / 3)).toFixed(2)],
    ["the paper's best, 256×256", ...PAPER_BEST],
  ]);
}

/** How each parameter is printed, in physical units. */
export const UNITS = PRIOR.map(({name, symbol}) => {
  const [unit, digits] = {omegaB: [1, 5], omegaCdm: [1, 4], aS: [1e-9, 3]}[name];
  const show = (value: number) => (value / unit).toFixed(digits);
  return {show, label: unit === 1 ? symbol : `10⁹ ${symbol}`};
});
