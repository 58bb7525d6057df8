/** Rows of equal width, one after another. */
export interface Matrix<Values extends Float32Array | Float64Array = Float32Array> {
  values: Values;
  rows: number;
  width: number;
}

export type Matrix64 = Matrix<Float64Array>;

export function zeros(rows: number, width: number): Matrix {
  return {values: new Float32Array(rows * width), rows, width};
}

export function zeros64(rows: number, width: number): Matrix64 {
  return {values: new Float64Array(rows * width), rows, width};
}

export function rowOf<V extends Float32Array | Float64Array>(matrix: Matrix<V>, row: number): V {
  return matrix.values.subarray(row * matrix.width, (row + 1) * matrix.width) as V;
}

export function columnOf({values, rows, width}: Matrix | Matrix64, column: number): Float64Array {
  const picked = new Float64Array(rows);
  for (let row = 0; row < rows; row++) picked[row] = values[row * width + column];
  return picked;
}

export function withoutColumns(matrix: Matrix64, ignored: readonly number[]): Matrix64 {
  const skip = new Set(ignored);
  const values = matrix.values.filter((_, i) => !skip.has(i % matrix.width));
  return {values, rows: matrix.rows, width: matrix.width - skip.size};
}

export function fromRows(rows: readonly ArrayLike<number>[]): Matrix64 {
  const matrix = zeros64(rows.length, rows[0].length);
  rows.forEach((row, i) => matrix.values.set(row, i * matrix.width));
  return matrix;
}

export function toRows(matrix: Matrix | Matrix64): number[][] {
  const {values, rows, width} = matrix;
  return Array.from({length: rows}, (_, i) =>
    Array.from(values.subarray(i * width, (i + 1) * width)),
  );
}

/** The given rows, in the given order. */
export function pickRows<M extends Matrix | Matrix64>(matrix: M, rows: ArrayLike<number>): M {
  const {values, width} = matrix;
  const picked = (values instanceof Float32Array ? zeros : zeros64)(rows.length, width);
  for (let i = 0; i < rows.length; i++) {
    const from = rows[i] * width;
    for (let j = 0; j < width; j++) picked.values[i * width + j] = values[from + j];
  }
  return picked as M;
}

/** Rows `start` up to `end`, or up to the last. It shares the matrix's memory. */
export function sliceRows<M extends Matrix | Matrix64>(matrix: M, start: number, end: number): M {
  const {values, width} = matrix;
  const rows = Math.min(end, matrix.rows) - start;
  return {values: values.subarray(start * width, (start + rows) * width), rows, width} as M;
}

/** A matrix of one row stands for that row repeated. */
export function broadcast<M extends Matrix | Matrix64>(matrix: M, rows: number): M {
  return matrix.rows === rows ? matrix : pickRows(matrix, new Int32Array(rows));
}

export function sideBySide(left: Matrix, right: Matrix): Matrix {
  const joined = zeros(left.rows, left.width + right.width);
  const {values} = joined;
  for (let row = 0, at = 0; row < left.rows; row++) {
    for (let j = 0; j < left.width; j++) values[at++] = left.values[row * left.width + j];
    for (let j = 0; j < right.width; j++) values[at++] = right.values[row * right.width + j];
  }
  return joined;
}

/** Adds to `total` as many columns of `source` as it has, from column `start` on. */
export function addColumns(total: Matrix, source: Matrix, start: number): void {
  const {values, rows, width} = total;
  for (let row = 0; row < rows; row++) {
    const from = row * source.width + start;
    for (let j = 0; j < width; j++) values[row * width + j] += source.values[from + j];
  }
}
