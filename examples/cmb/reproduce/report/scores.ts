// Table I, and the tables of what stands behind it.
import {deviation, mean, median} from 'd3-array';
import {PRIOR} from '../../sky/cosmology';
import {TABLE_I} from '../paper';
import {learningRateOf} from '../pilots';
import {CELLS, idOf, nameOf, planOf, type Run} from '../plan';
import {isScored, outcomeOf, type Outcome, type Results} from '../results';
import {beside, fixed} from './format';
import type {Section} from './section';

const CHANGES = {
  fixedPrior: 'a fixed prior',
  randomHead: 'a Flipout last layer',
  noRenorm: 'no normalization',
  paperRenorm: 'renormalization on Ioffe’s schedule',
};
const labelOf = (run: Run) => nameOf(run) + (run.variant ? ` with ${CHANGES[run.variant]}` : '');

/** Calibration multiplies each variance by `scale`. */
export const calibratedPart = (outcome: Outcome, part: 'epistemic' | 'aleatoric') =>
  outcome[part] * Math.sqrt(outcome.scale);

type Column = [name: string, digits: number, of: (outcome: Outcome) => number | undefined];

const SCORES: Column[] = [
  ['summed MSE', 3, (o) => o.uncalibrated.summedMse],
  ['NLL', 2, (o) => o.uncalibrated.nll],
  ['calibrated NLL', 2, (o) => o.calibrated.nll],
  ['in 68.3%', 1, (o) => 100 * o.uncalibrated.coverage[0].observed],
  ['calibrated, in 68.3%', 1, (o) => 100 * o.calibrated.coverage[0].observed],
];

function moveOf({twiceTheDraws: twice, uncalibrated, calibrated}: Outcome) {
  const moves = twice && [
    twice.uncalibrated.nll - uncalibrated.nll,
    twice.calibrated.nll - calibrated.nll,
  ];
  return moves && Math.max(...moves.map(Math.abs));
}

const DETAILS: Column[] = [
  ['s', 2, (o) => o.scale],
  ['epistemic', 3, (o) => calibratedPart(o, 'epistemic')],
  ['aleatoric', 3, (o) => calibratedPart(o, 'aleatoric')],
  ...PRIOR.map(({symbol}, i): Column => [`MSE of ${symbol}`, 3, (o) => o.byParameter?.[i].mse]),
  ['early NLL', 2, ({history: {nll}}) => median(nll.slice(0, Math.ceil(nll.length / 2)))],
  ['draws', 0, (o) => o.samples],
  ['move', 3, moveOf],
];

/** A row for each network, over its seeds. A column is left out if the results lack it. */
function overSeeds(results: Results, columns: Column[], paper?: typeof TABLE_I): string[][] {
  const {seedsOf, controls} = planOf(results.preset);
  const valuesOf = (run: Run, [, , of]: Column) =>
    seedsOf(run).flatMap((seeded) => of(outcomeOf(results, seeded)) ?? []);
  const shown = columns.filter((column) => valuesOf(CELLS[0], column).length > 0);
  const rows = [...CELLS, ...controls].map((run) => [
    labelOf(run),
    ...shown.map((column, i) => {
      const values = valuesOf(run, column);
      const figures = [mean(values), deviation(values)].flatMap((value) => value ?? []);
      const theirs = run.variant ? undefined : paper?.[run.network][run.method][i];
      const ours = figures.map((value) => fixed(value, column[1])).join(' ± ');
      return beside(ours, theirs === undefined ? '' : fixed(theirs, 2));
    }),
  ]);
  return [['', ...shown.map(([name]) => name)], ...rows];
}

export const tableI = (results: Results): Section => ({
  title: 'Table I: performance',
  caption: `${results.preset.study ? 'A figure with ± is the mean and the standard deviation over seeds.' : 'Each network was trained once.'} The drop rate is 1% and ρ has no penalty, where the paper shows the best of its settings.`,
  table: overSeeds(results, SCORES, TABLE_I),
});

export const details = (results: Results): Section => ({
  title: 'More on the same networks',
  caption: `Calibration multiplies each covariance by s. The two parts are root mean variances, after calibration. The early NLL is the median on the training maps over the first half of training. The move is the most that an NLL of the first seed changes with twice the draws.`,
  table: overSeeds(results, DETAILS),
});

export function pilots(results: Results): Section | undefined {
  const {preset, runs} = results;
  if (!preset.study) return undefined;
  const {pilotsOf, finalistsOf, controls} = planOf(preset);
  const endingOf = (pilot: Run) => runs[idOf(pilot)] ?? outcomeOf(results, pilot);
  const rateOf = (run: Run) => learningRateOf(run, preset, endingOf);
  function scoresAt(run: Run, pilot: Run) {
    const finalists = finalistsOf(run).filter((one) => rateOf(one) === pilot.learningRate);
    const endings = [pilot, ...finalists].map(endingOf);
    const scores = endings.map((one) =>
      isScored(one) ? fixed(one.calibrated.nll, 2) : 'diverged',
    );
    return scores.join(' → ') + (pilot.learningRate === rateOf(run) ? ' ✓' : '');
  }
  const rowOf = (run: Run) => [labelOf(run), ...pilotsOf(run).map((one) => scoresAt(run, one))];
  return {
    title: 'The choice of learning rates',
    caption: `Each figure is a short run’s calibrated NLL on the validation maps. The best ran again at full length, with the score after the arrow. A tick marks the chosen rate.`,
    table: [
      ['', ...preset.study.pilot.learningRates.map(String)],
      ...[...CELLS, ...controls].map(rowOf),
    ],
  };
}
