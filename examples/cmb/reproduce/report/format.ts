import {LEVELS} from '../../training/scores';

export const fixed = (value: number, digits: number) =>
  value.toFixed(digits).replace(/^-([0.]+$)?/, (_, zero) => zero ?? '−');

export const LEVEL_NAMES = LEVELS.map((level) => `in ${fixed(100 * level, 1)}%`);

/** Our figure, with the paper's in brackets where it has one. */
export const beside = (ours: string, paper?: string) => (paper ? `${ours} (${paper})` : ours);

export const percents = (shares: number[], theirs?: number[]) =>
  shares.map((share, i) => beside(fixed(100 * share, 1), theirs?.[i].toFixed(1)));
