import {marginalIntervals} from 'tfjs-bayes/plot';
import {LEVELS} from '../../scores';
import {PRIOR} from '../../sky/cosmology';
import * as paper from '../paper';
import {cell, CELLS, drops, nameOf, REPEATS, SHARES, SIZES, SWEEPS, type Run} from '../plan';
import type {Results} from '../results';
import {BEST_FOUR, DERIVED, LAST_TWO, posteriorOf} from './example';
import {onIntervals, onMarginals, onParts, onSweeps} from './remarks';
import {beside, fixed, outcomeOf, type Section} from './section';

const LEVEL_NAMES = LEVELS.map((level) => `in ${(100 * level).toFixed(1)}%`);

const percents = (shares: number[], theirs?: number[]) =>
  shares.map((share, i) => beside(fixed(100 * share, 1), theirs?.[i].toFixed(1)));

export const knobOf = ({method, knob}: Run) =>
  drops(method) ? `${Math.round(100 * knob)}%` : knob.toExponential().replace('0e+0', '0');

export const seededName = (run: Run) =>
  nameOf(run) + (run.repeat ? `, seed ${run.repeat + 1}` : '');

export function performance(results: Results): Section {
  const row = (run: Run) => {
    const {uncalibrated, calibrated, scale} = outcomeOf(results, run);
    const [mse, nll] = run.repeat
      ? []
      : paper.TABLE_I[run.network][run.method].map((value) => fixed(value, 2));
    return [
      seededName(run),
      beside(fixed(uncalibrated.summedMse, 3), mse),
      beside(fixed(uncalibrated.nll, 2), nll),
      fixed(calibrated.nll, 2),
      fixed(scale, 2),
      [uncalibrated, calibrated]
        .map(({coverage}) => fixed(100 * coverage[0].observed, 1))
        .join(' → '),
    ];
  };
  return {
    title: 'Table I: performance',
    text: 'Rates are 1%, and ρ has no penalty, where the paper shows the best of its settings. Calibration multiplies each covariance by s. The last two rows repeat one cell with other seeds.',
    table: [
      ['', 'summed MSE', 'NLL', 'NLL, calibrated', 's', `${LEVEL_NAMES[0]}, before → after`],
      ...[...CELLS, ...REPEATS.slice(1)].map(row),
    ],
  };
}

function coverageTable(results: Results, knob: string, sweeps: Run[][]): string[][] {
  const rows = sweeps.flatMap((sweep) =>
    sweep.map((run, i) => {
      const {coverage, nll} = outcomeOf(results, run).uncalibrated;
      const theirs = run.network === 'alexnet' ? paper.COVERAGE[run.method][i] : undefined;
      return [
        nameOf(run),
        knobOf(run),
        ...percents(
          coverage.map(({observed}) => observed),
          theirs,
        ),
        fixed(nll, 2),
      ];
    }),
  );
  return [['', knob, ...LEVEL_NAMES, 'NLL'], ...rows];
}

const bySetting =
  (title: string, knob: string, sweeps: Run[][]) =>
  (results: Results): Section => ({
    title,
    text: `Before calibration. The paper gives figures for AlexNet only. ${onSweeps(results, sweeps)}`,
    table: coverageTable(results, knob, sweeps),
  });

export const byRate = bySetting('Table II: coverage against the drop rate', 'rate', [
  SWEEPS.alexnetDropout,
  SWEEPS.alexnetDropConnect,
  SWEEPS.vggDropout,
]);

export const byPenalty = bySetting('Table IV: coverage against the L2 penalty on ρ', 'penalty', [
  SWEEPS.alexnetFlipout,
  SWEEPS.alexnetReparam,
  SWEEPS.vggFlipout,
]);

export function bySize(results: Results): Section {
  const rows = SIZES.flatMap((runs, k) =>
    (['epistemic', 'aleatoric'] as const).map((part) => [
      `${nameOf(runs[0])}: ${part}`,
      ...runs.map((run, i) =>
        beside(
          outcomeOf(results, run)[part].toPrecision(2),
          paper.TABLE_III[k][part][i].toFixed(3),
        ),
      ),
    ]),
  );
  return {
    title: 'Table III: the two kinds of uncertainty against the share of training maps',
    text: `Ours is the root mean variance over test maps and scaled parameters, before calibration. The paper does not say how it averages, so compare the trends alone. ${onParts(results)}`,
    table: [['', ...SHARES.map((share) => `${100 * share}%`)], ...rows],
  };
}

function intervalTable(results: Results, runs: Run[]): string[][] {
  const digits = [4, 3, 3, 3];
  const units = [1, 1, 1e-9, 1];
  const show = (value: number, i: number) => fixed(value / units[i], digits[i]);
  const rows = runs.map((run) => {
    const [intervals] = marginalIntervals(posteriorOf(results, run), {derived: DERIVED});
    const ours = intervals.map(
      ({mean, low, high}, i) => `${show(mean, i)} +${show(high - mean, i)} −${show(mean - low, i)}`,
    );
    return [nameOf(run), ...ours.map((text, i) => beside(text, paper.INTERVALS[nameOf(run)][i]))];
  });
  const truth = [...paper.EXAMPLE, DERIVED[0].value(paper.EXAMPLE)].map(show);
  return [['', 'ω_b', 'ω_cdm', '10⁹ A_s', 'Ω_Λ'], ['True', ...truth], ...rows];
}

export const constraints = (results: Results): Section => ({
  title: 'Table V: 95% intervals for one map',
  text: `After calibration. The map has the parameters of the paper’s, but is another draw of the sky. ${onIntervals(results, BEST_FOUR)}`,
  table: intervalTable(results, BEST_FOUR),
});

export const moreConstraints = (results: Results): Section => ({
  title: 'Table VII: the same for the other two networks',
  text: `The paper leaves out Ω_Λ here. ${onIntervals(results, LAST_TWO)}`,
  table: intervalTable(results, LAST_TWO),
});

export function fromSamples(results: Results): Section {
  const runs = [cell('vgg', 'dropout'), cell('alexnet', 'dropout')];
  const draws = runs.map((run) => outcomeOf(results, run).draws!);
  const rows = runs.flatMap((run, k) =>
    PRIOR.map(({symbol}, i) => [
      nameOf(run),
      symbol,
      ...percents(draws[k].coverage[i], paper.TABLE_VI[run.network][i]),
    ]),
  );
  return {
    title: 'Table VI: coverage from samples',
    text: `The shortest interval that holds each share of a parameter’s draws, on ${draws[0].maps} test maps. Both networks are those of Table I, calibrated after training; the paper calibrates AlexNet by its rate. ${onMarginals(
      draws.map(({coverage}) => coverage),
      draws[0].maps,
    )}`,
    table: [['', 'parameter', ...LEVEL_NAMES], ...rows],
  };
}
