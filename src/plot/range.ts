import {extent} from 'd3-array';
import type {Range} from '../core/parameters';

export type {Range};

/** Whether the ends differ by no more than rounding. */
export function isPoint([low, high]: Range): boolean {
  return high - low <= 1e-13 * Math.max(Math.abs(low), Math.abs(high), 1e-280);
}

/** Widened at each end by a share of its width. A point gets a width of its own magnitude. */
export function pad(range: Range, share: number): Range {
  const [low, high] = range;
  const margin = isPoint(range) ? 0.1 * Math.abs(low) : share * (high - low);
  return margin < 1e-290 && isPoint(range) ? [-1, 1] : [low - margin, high + margin];
}

/** The smallest and the largest of the finite values. */
export function extentOf(values: number[]): Range {
  const [low = 0, high = 0] = extent(values.filter(Number.isFinite));
  return [low, high];
}

export function clamp(value: number, [low, high]: Range): number {
  return Math.min(Math.max(value, low), high);
}
