import {sorted} from '../core/math/statistics';

/** ⌈x⌉, forgiving the rounding that makes 100 × 0.07 exceed 7. */
export function roundUp(x: number): number {
  return Math.ceil(x * (1 - 1e-12));
}

/**
 * The score of rank ⌈(n + 1) · level⌉ among n. A new row, exchangeable with these, scores no
 * higher with probability at least `level`.
 */
export function conformalQuantile(where: string, scores: number[], level: number): number {
  const rank = roundUp((scores.length + 1) * level);
  if (rank > scores.length) {
    throw new Error(
      `${where}: conformal calibration at level ${level} needs at least ` +
        `${roundUp(level / (1 - level))} rows, got ${scores.length}. Add rows or lower the level.`,
    );
  }
  return sorted(scores)[rank - 1];
}
