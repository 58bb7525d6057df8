import {chiSquareCdf} from '../../core/math/special';

/** A right posterior fails a check this often. */
export const FALSE_ALARMS = 0.01;

const ORDERS = 4;

/**
 * The p-value of Neyman's (1937) smooth test that values are uniform on [0, 1]. Its first two
 * Legendre terms are a slope and a bowl: just what bias and a wrong width do to ranks.
 */
export function uniformityPValue(values: readonly number[]): number {
  const sums = new Float64Array(ORDERS + 1);
  for (const value of values) {
    const x = 2 * value - 1;
    for (let k = 1, [before, legendre] = [1, x]; k <= ORDERS; k++) {
      sums[k] += legendre;
      [before, legendre] = [legendre, ((2 * k + 1) * x * legendre - k * before) / (k + 1)];
    }
  }
  const statistic = sums.reduce((total, sum, k) => total + (2 * k + 1) * sum * sum, 0);
  return 1 - chiSquareCdf(statistic / values.length, ORDERS);
}
