import type {Workspace} from './workspace';

/** Byte offsets, one for each row or each column of a product's left operand. */
export interface Offsets {
  address: number;
  length: number;
}

/** The offsets of a grid whose axes, outermost first, are each [count, step in floats]. */
export function offsets(w: Workspace, ...axes: [number, number][]): Offsets {
  const address = w.scratch(axes.reduce((size, [count]) => size * count, 1));
  w.floats(address, 1)[0] = 0;
  let length = 1;
  for (const [count, step] of axes.reverse()) {
    w.simd.offsets(address, length, count, 4 * step);
    length *= count;
  }
  return {address, length};
}

export interface ProductOptions {
  /** The right operand is stored as [n, k]. */
  transposeB?: boolean;
  /** The address of n values. */
  bias?: number;
  /** Leaky ReLU's. */
  slope?: number;
  /** Keeps the maximum of each four rows. */
  pool?: boolean;
}

/** Writes a·b to `to`, or with `add` adds it there, in place of the bias. */
type Product = (a: number, b: number, to: number, add?: boolean) => void;

const [STORE, ACCUMULATE, POOL] = [0, 1, 2];
/** Sums longer than this go in slices that stay in the first-level cache. */
const [LONG_SUM, SLICE] = [1024, 192];
/** As much of the right operand as stays in the second-level cache. */
const PANEL_FLOATS = 32768;

/** Prepares products whose left operand has element [i, j] at `rows[i] + columns[j]`. */
export function planProduct(
  w: Workspace,
  rows: Offsets,
  columns: Offsets,
  n: number,
  {transposeB = false, bias = 0, slope = 1, pool = false}: ProductOptions = {},
): Product {
  const k = columns.length;
  const depth = k <= LONG_SUM || pool || slope !== 1 ? k : SLICE;
  const block = 8 * Math.ceil(Math.min(n, PANEL_FLOATS / depth) / 8);
  const panels = w.scratch(depth * block);
  const [down, across] = transposeB ? [4, 4 * k] : [4 * n, 4];
  return (a, b, to, add = false) => {
    for (let first = 0; first < k; first += depth) {
      const fresh = pool ? POOL : STORE;
      const mode = add || first > 0 ? ACCUMULATE : fresh;
      // prettier-ignore
      w.simd.product(
        a, rows.address, rows.length, columns.address + 4 * first, Math.min(depth, k - first),
        b + first * down, down, across, n,
        to, panels, block, bias, slope, mode,
      );
    }
  };
}

/** Prepares products of dense [m, k] and [k, n] matrices. With `transposeA` the first is [k, m]. */
export function planMatMul(
  w: Workspace,
  [m, k, n]: number[],
  options: ProductOptions & {transposeA?: boolean} = {},
): Product {
  const [down, across] = options.transposeA ? [1, m] : [k, 1];
  return planProduct(w, offsets(w, [m, down]), offsets(w, [k, across]), n, options);
}
