// Tables II to VII.
import {marginalIntervals} from 'tfjs-bayes/plot';
import {drops} from '../../networks/options';
import {PRIOR, scaledValues, widen} from '../../sky/cosmology';
import {FlatSky} from '../../sky/flat-sky';
import {FIELD, SIZE} from '../../sky/instrument';
import {fisherStd} from '../fisher';
import {COVERAGE, EXAMPLE, INTERVALS, TABLE_III, TABLE_VI} from '../paper';
import {cell, nameOf, PAPER_KNOBS, planOf, SHARES, type Run} from '../plan';
import {outcomeOf, type Results} from '../results';
import {beside, fixed, LEVEL_NAMES, percents} from './format';
import {calibratedPart} from './scores';
import {BEST_SIX, DERIVED, knobOf, posteriorOf, type Section} from './section';

/** The paper's coverage in percent, if it used this very setting. */
function theirs({network, method, knob}: Run): number[] | undefined {
  const knobs = drops(method) ? PAPER_KNOBS.alexnetDropout : PAPER_KNOBS.alexnetFlipout;
  return network === 'alexnet' ? COVERAGE[method][knobs.indexOf(knob)] : undefined;
}

function bySetting(results: Results, setting: 'rate' | 'penalty'): string[][] {
  const runs = Object.values(planOf(results.preset).sweeps).flat();
  const rows = runs
    .filter(({method}) => drops(method) === (setting === 'rate'))
    .map((run) => {
      const {uncalibrated, calibrated, scale} = outcomeOf(results, run);
      const shares = uncalibrated.coverage.map(({observed}) => observed);
      const figures = [uncalibrated.nll, calibrated.nll, scale].map((value) => fixed(value, 2));
      return [nameOf(run), knobOf(run), ...percents(shares, theirs(run)), ...figures];
    });
  return [['', setting, ...LEVEL_NAMES, 'NLL', 'calibrated NLL', 's'], ...rows];
}

export const byRate = (results: Results): Section => ({
  title: 'Table II: coverage against the drop rate',
  caption:
    'A higher rate adds noise, and should widen the regions. Coverage is before calibration.',
  table: bySetting(results, 'rate'),
});

export const byPenalty = (results: Results): Section => ({
  title: 'Table IV: coverage against the penalty on ρ',
  caption: `A weight’s noise is softplus(ρ). Since ρ is negative, an L2 penalty on it should widen the regions. The paper’s penalty on the sum of ρ is not swept.`,
  table: bySetting(results, 'penalty'),
});

export function bySize(results: Results): Section {
  const rows = planOf(results.preset).sizes.flatMap((runs, k) => {
    const row = (name: string, cells: string[]) => [`${nameOf(runs[0])}: ${name}`, ...cells];
    const outcomes = runs.map((run) => outcomeOf(results, run));
    const parts = (['epistemic', 'aleatoric'] as const).map((part) => {
      const ours = outcomes.map((outcome) => calibratedPart(outcome, part).toPrecision(2));
      return row(
        part,
        ours.map((one, i) => beside(one, TABLE_III[k][part][i].toFixed(3))),
      );
    });
    const covered = percents(outcomes.map(({calibrated}) => calibrated.coverage[1].observed));
    return [...parts, row(`calibrated, ${LEVEL_NAMES[1]}`, covered)];
  });
  return {
    title: 'Table III: the two kinds of uncertainty against the share of training maps',
    caption: `Ours are root mean variances, after calibration. The paper does not say how it averages, so compare the trends alone.`,
    table: [['', ...SHARES.map((share) => `${100 * share}%`)], ...rows],
  };
}

const show = (value: number, i: number) => fixed(i === 2 ? 1e9 * value : value, i ? 3 : 4);

export function intervals(results: Results): Section {
  const [ours, paper] = [results.preset.sky, {size: SIZE, field: FIELD}].map(({size, field}) =>
    widen(fisherStd(new FlatSky(size, field), scaledValues(EXAMPLE))).map(
      (std, i) => `±${show(1.96 * std, i)}`,
    ),
  );
  const rows = BEST_SIX.map((run) => {
    const [found] = marginalIntervals(posteriorOf(results, run), {derived: DERIVED});
    const cells = found.map(
      ({mean, low, high}, i) => `${show(mean, i)} +${show(high - mean, i)} −${show(mean - low, i)}`,
    );
    return [nameOf(run), ...cells.map((text, i) => beside(text, INTERVALS[nameOf(run)][i]))];
  });
  return {
    title: 'Tables V and VII: 95% intervals for one map',
    caption: `These are first seeds, after calibration. The map has the parameters of the paper’s, but is another draw of the sky. The exact width comes from the Fisher information of a periodic map of the same size, and ignores the prior’s bounds.`,
    table: [
      ['', 'ω_b', 'ω_cdm', '10⁹ A_s', 'Ω_Λ'],
      ['True', ...[...EXAMPLE, DERIVED[0].value(EXAMPLE)].map(show)],
      [
        'Exact width',
        ...ours.map((width, i) => beside(width, width === paper[i] ? '' : paper[i])),
        '',
      ],
      ...rows,
    ],
  };
}

export function fromSamples(results: Results): Section {
  const rows = [cell('vgg', 'dropout'), cell('alexnet', 'dropout')].flatMap((run) => {
    const [{coverage}, paper] = [outcomeOf(results, run).draws!, TABLE_VI[run.network]];
    return PRIOR.map(({symbol}, i) => [nameOf(run), symbol, ...percents(coverage[i], paper[i])]);
  });
  return {
    title: 'Table VI: coverage from samples',
    caption: `Each interval is the shortest that holds its share of a parameter’s draws, on up to 1,000 test maps. Both networks are first seeds, calibrated after training. The paper calibrates AlexNet by its rate.`,
    table: [['', 'parameter', ...LEVEL_NAMES], ...rows],
  };
}
