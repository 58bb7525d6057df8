import type {Warn} from '../../core/warnings';
import type {Screened} from './outliers';
import {columnOf} from './tables';

/** So many different values are enough to stand for a continuous range. */
const ENOUGH_VALUES = 500;

/**
 * Warns if a continuous column takes only a few values, as on a grid or with many runs at each θ.
 *
 * @param integer marks the columns of whole numbers, which repeat by nature.
 */
export function warnOfRepeats(
  {table, describe}: Screened,
  warn: Warn,
  integer?: readonly boolean[],
) {
  const [rows, width] = table.shape;
  for (let j = 0; j < width; j++) {
    const {size} = new Set(columnOf(table, j));
    if (integer?.[j] || size === 1 || size > Math.min(ENOUGH_VALUES, rows / 2)) continue;
    return warn(
      `${describe(j)} has repeated values: only ${size} distinct ones in ${rows} rows. Nothing is ` +
        'known between them, so the result may be too narrow. Draw a new value for each row, and ' +
        'check the coverage on fresh ones.',
    );
  }
}
