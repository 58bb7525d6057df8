import type {Results} from './experiment';
import {TABLE_I} from './reproduce/paper';
import type {score} from './scores';
import {PRIOR} from './sky/cosmology';

export const PAPER_BEST = [0.04, -3.62];

/** The mean and variance of the prior, uniform on [−1, 1]³, given as the answer for every map. */
const GUESS = [1, 1.5 * Math.log((2 * Math.PI * Math.E) / 3)];

export const percent = (share: number) => `${(100 * share).toFixed(1)}%`;

/** Labels to the left, figures to the right. */
export function table(rows: string[][]): string {
  const width = (column: number) => Math.max(...rows.map((row) => row[column]?.length ?? 0));
  const pad = (cell: string, i: number) =>
    i === 0 ? cell.padEnd(width(0)) : cell.padStart(width(i));
  return rows.map((row) => row.map(pad).join('   ')).join('\n');
}

/** A row of a table of scores. `digits` are those of the summed MSE. */
export function scoreCells({summedMse, nll, coverage}: ReturnType<typeof score>, digits: number) {
  return [
    summedMse.toFixed(digits),
    nll.toFixed(2),
    ...coverage.map(({observed}) => percent(observed)),
  ];
}

function scoreTable({settings, test}: Results): string {
  const figures = (values: number[]) => values.map((value) => value.toFixed(2));
  const same = TABLE_I[settings.network]?.[settings.method];
  return table([
    ['', 'summed MSE', 'NLL', ...test.calibrated.coverage.map(({level}) => `in ${percent(level)}`)],
    ['before calibration', ...scoreCells(test.uncalibrated, 3)],
    ['after calibration', ...scoreCells(test.calibrated, 3)],
    ['guessing from the prior', ...figures(GUESS)],
    [`the paper's ${same ? settings.network : 'best'}, 256×256`, ...figures(same ?? PAPER_BEST)],
  ]);
}

/** How a parameter is printed. */
export function unitOf({name, symbol}: (typeof PRIOR)[number]) {
  const [unit, digits] = {omegaB: [1, 5], omegaCdm: [1, 4], aS: [1e-9, 3]}[name];
  const show = (value: number) => (value / unit).toFixed(digits);
  return {unit, show, label: unit === 1 ? symbol : `10⁹ ${symbol}`};
}

function parameterTable({parameters}: Results): string {
  const rows = parameters.map(({rmse, example}, i) => {
    const {unit, show, label} = unitOf(PRIOR[i]);
    return [
      label,
      show(example.truth),
      `${show(example.mean)} ± ${show(example.std)}`,
      ...[example.aleatoricStd, example.epistemicStd, rmse].map((std) =>
        (std / unit).toPrecision(2),
      ),
    ];
  });
  const header = [
    'first test map',
    'true',
    'estimate ± 1σ',
    'aleatoric',
    'epistemic',
    'RMSE, all maps',
  ];
  return table([header, ...rows]);
}

export function formatReport(results: Results): string {
  const {settings, maps, calibration, backend, seconds} = results;
  const {network, method, size, field} = settings;
  return `
${network} with ${method}, ${size}×${size} maps of ${field}°: ${seconds.toFixed(0)} s on ${backend}
Trained on ${maps.training} maps, calibrated on ${maps.validation} (Σ × ${calibration.scale.toPrecision(3)}), scored on ${maps.test}

${scoreTable(results)}

As in the paper, parameters are scaled to [−1, 1], MSE is summed over the three, NLL includes
its 2π term, and coverage is the share of maps whose true parameters lie in the ellipsoid.

${parameterTable(results)}`;
}
