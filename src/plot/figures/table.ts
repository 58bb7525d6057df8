import {checkChoice, checkLevel, checkOptions} from '../../core/options';
import {
  commonExponent,
  digitsOf,
  formatValue,
  magnitude,
  percent,
  powerOfTen,
} from '../text/numbers';
import {PARAMETER_OPTIONS, readComparison, type ParameterOptions} from '../input/comparison';
import type {Posterior} from '../input/posterior';
import {isPoint} from '../range';
import {latex, markdown, type Markup} from '../text/table-markup';

export interface IntervalOptions extends ParameterOptions {
  /** The mass inside each interval. Default: 0.95. */
  level?: number;
}

export interface TableOptions extends IntervalOptions {
  /** Default: `'markdown'`. */
  format?: 'markdown' | 'latex';
}

/** A parameter's posterior mean, and the interval that leaves out equal tails. */
export interface Interval {
  mean: number;
  low: number;
  high: number;
}

const OPTIONS = [...PARAMETER_OPTIONS, 'level'];

function measure(where: string, input: Posterior | readonly Posterior[], options: IntervalOptions) {
  const level = checkLevel(where, 'level', options.level ?? 0.95);
  const comparison = readComparison(where, input, options);
  const intervals = comparison.posteriors.map(({marginals}) =>
    marginals.map(({mean, quantile}) => ({
      mean,
      low: quantile((1 - level) / 2),
      high: quantile((1 + level) / 2),
    })),
  );
  return {...comparison, level, intervals};
}

/** The numbers of `marginalTable`: `[posteriors][parameters]`, derived parameters last. */
export function marginalIntervals(
  posteriors: Posterior | readonly Posterior[],
  options: IntervalOptions = {},
): Interval[][] {
  checkOptions('marginalIntervals', options, OPTIONS);
  return measure('marginalIntervals', posteriors, options).intervals;
}

/** The larger error gets two significant digits, and the rest is rounded to match. */
function formatInterval({mean, low, high}: Interval, markup: Markup): string {
  if (isPoint([low, high])) return formatValue(mean);
  const error = Math.max(high - mean, mean - low);
  const place = magnitude(Number(error.toPrecision(2))) - 1;
  const exponent = commonExponent(Math.max(Math.abs(mean), error), place);
  const signed = (offset: number) =>
    (offset < 0 ? '−' : '+') + digitsOf(Math.abs(offset), place, exponent);
  const cell = markup.interval(
    digitsOf(mean, place, exponent),
    signed(high - mean),
    signed(low - mean),
  );
  return exponent ? `(${cell})×${powerOfTen(exponent)}` : cell;
}

/**
 * A table of marginal constraints, as Markdown or LaTeX text: a row for each parameter and a column
 * for each posterior, with the mean and the distances to the ends of its equal-tailed interval.
 */
export function marginalTable(
  posteriors: Posterior | readonly Posterior[],
  options: TableOptions = {},
): string {
  const where = 'marginalTable';
  checkOptions(where, options, [...OPTIONS, 'format']);
  const format = checkChoice(where, 'format', options.format ?? 'markdown', ['markdown', 'latex']);
  const markup = {markdown, latex}[format];
  const {labels, truth, level, intervals, posteriors: read} = measure(where, posteriors, options);
  const names = read.map(({label}, k) => label || `Posterior${read.length > 1 ? ` ${k + 1}` : ''}`);
  const rows = [
    [`Mean and ${percent(level)} interval`, ...names],
    ...labels.map((label, i) => [label, ...intervals.map((of) => formatInterval(of[i], markup))]),
  ];
  if (truth.some((value) => value !== null)) {
    const column = [
      'True value',
      ...truth.map((value) => (value === null ? '' : formatValue(value))),
    ];
    rows.forEach((row, i) => row.push(column[i]));
  }
  return markup.table(rows);
}
