import * as tf from '@tensorflow/tfjs-core';
import type {Data, NestedNumbers} from '../../core/data';
import type {Rows} from '../../tfjs/model/feeds';

/** A smaller spread, relative to the values, is float64's own rounding in a constant column. */
const LEAST_SPREAD = 1e-13;
/** The share of a column's range that rounding to float32 may take. */
const MAX_ROUNDING = 0.02;

function forEachList(data: NestedNumbers, visit: (list: ArrayLike<number>) => void): void {
  if (typeof data[0] === 'number') visit(data as ArrayLike<number>);
  else for (const part of data as readonly NestedNumbers[]) forEachList(part, visit);
}

/** Watches for columns whose variation float32 cannot hold, such as 1.7e9 ± 10. */
export class ResolutionCheck {
  /** Whether some values came as float32, so that what they lost can only be estimated. */
  wasRounded = false;
  private readonly low: Float64Array;
  private readonly high: Float64Array;
  private readonly rounding: Float64Array;

  constructor(
    private readonly name: string,
    columns: number,
  ) {
    [this.low, this.high, this.rounding] = [Infinity, -Infinity, 0].map((start) =>
      new Float64Array(columns).fill(start),
    );
  }

  /** @param table is `data` as it was read. NaN is passed over. */
  add(data: Data, table: Rows): void {
    const {low, high, rounding} = this;
    let k = 0;
    forEachList(data instanceof tf.Tensor ? table.values : data, (list) => {
      this.wasRounded ||= list instanceof Float32Array;
      for (let i = 0; i < list.length; i++, k = k + 1 < low.length ? k + 1 : 0) {
        const value = list[i];
        const error = Math.abs(Math.fround(value) - value);
        if (value < low[k]) low[k] = value;
        if (value > high[k]) high[k] = value;
        if (error > rounding[k]) rounding[k] = error;
      }
    });
  }

  /** A message about the first such column, if there is one. */
  fault(): string | undefined {
    for (const [k, low] of this.low.entries()) {
      const high = this.high[k];
      if (low > high) continue;
      const spacing = 2 ** (Math.floor(Math.log2(Math.abs(high))) - 23);
      const rounding = this.wasRounded ? spacing / 2 : this.rounding[k];
      // Where float32 cannot even hold whole numbers, a constant may be all that rounding has left.
      const varies = high - low > LEAST_SPREAD * Math.abs(high) || (this.wasRounded && spacing > 1);
      if (varies && rounding > MAX_ROUNDING * (high - low)) {
        return (
          `column ${k} of ${this.name} runs from ${low} to ${high}. Models compute in float32, ` +
          'which cannot tell apart values as close as its own. Subtract an offset, or change the ' +
          'units, before the values become a tensor.'
        );
      }
    }
    return undefined;
  }
}
