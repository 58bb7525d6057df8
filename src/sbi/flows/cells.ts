import {logSumExp} from '../../core/math/special';
import {mapColumns, type Table64} from '../data/tables';

const POINTS = 16;

/**
 * The log probability of whole numbers under a flow that learned them spread over unit intervals:
 * its mean density in that cell. The density at the centre alone can be far from it.
 *
 * @param whole marks the columns of `values` that hold whole numbers.
 */
export function logCellMass(
  values: Table64,
  whole: readonly boolean[] | undefined,
  logDensity: (points: Table64) => Float64Array,
): Float64Array {
  if (!whole?.includes(true)) return logDensity(values);
  const byPoint = Array.from({length: POINTS}, (_, k) => {
    // An odd multiplier visits every offset, and in another order for each column.
    const offset = (j: number) => (((k * (2 * j + 1)) % POINTS) + 0.5) / POINTS - 0.5;
    return logDensity(mapColumns(values, whole, (value, j) => value + offset(j)));
  });
  return byPoint[0].map((_, row) => logSumExp(byPoint.map((own) => own[row])) - Math.log(POINTS));
}
