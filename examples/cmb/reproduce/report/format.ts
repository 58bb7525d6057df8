// How the report prints figures and names.
import {deviation, extent, mean} from 'd3-array';
import {LEVELS} from '../../scores';
import {drops, nameOf, type Run} from '../plan';

export const fixed = (value: number, digits: number) =>
  value
    .toFixed(digits)
    .replace(/^-(?=[0.]+$)/, '')
    .replace('-', '−');

export const percent = (share: number) => fixed(100 * share, 1);
export const count = (value: number) => value.toLocaleString('en-US');

export const LEVEL_NAMES = LEVELS.map((level) => `in ${percent(level)}%`);

/** Our figure, with the paper's in brackets where it has one. */
export const beside = (ours: string, paper?: string) =>
  paper === undefined ? ours : `${ours} (${paper})`;

export const percents = (shares: number[], theirs?: number[]) =>
  shares.map((share, i) => beside(percent(share), theirs?.[i].toFixed(1)));

/** The mean, and the standard deviation if there are several values. */
export const withSpread = (values: number[], digits: number) =>
  fixed(mean(values)!, digits) +
  (values.length > 1 ? ` ± ${fixed(deviation(values)!, digits)}` : '');

/** "1.2 to 3.4", or one figure if the two ends print alike. */
export const fromTo = (values: number[], digits: number) =>
  [...new Set(extent(values).map((end) => fixed(end!, digits)))].join(' to ');

export const list = (items: string[]) => new Intl.ListFormat('en-GB').format(items);

export const sentences = (parts: (string | false | undefined)[]) => parts.filter(Boolean).join(' ');

export function knobOf({method, knob}: Run): string {
  if (drops(method)) return `${Number((100 * knob).toPrecision(6))}%`;
  return knob === 0 ? '0' : knob.toExponential();
}

export const seededName = (run: Run) =>
  nameOf(run) + (run.repeat ? `, seed ${run.repeat + 1}` : '');
