import * as tf from '@tensorflow/tfjs-core';
import {formatShape, readRows, readTable, type Data} from '../../core/data';
import {refuse} from '../../core/options';
import {fromRows, type Table64} from './tables';
import type {Warn} from '../../core/warnings';

/** Pairs from `simulate` or from anywhere else: `x[i]` was made from `theta[i]`. */
export interface SimulationData {
  /** `[N][D]`. */
  theta: Data;
  /** `[N][...]`, of any one shape. */
  x: Data;
  /** Runs that failed and were left out already. */
  failed?: number;
}

export interface Pairs {
  theta: Table64;
  x: Table64;
  /** The shape of one x. */
  shape: number[];
  failed: number;
}

/** `[N][...]` data with each row flattened. `[N]` counts as `[N, 1]`. */
export function readFlattened(where: string, name: string, data: Data): Table64 {
  const {values, shape} = readTable(where, name, data);
  return {values, shape: [shape[0], values.length / shape[0]]};
}

/** `[N][width]` data. A flat list is one row, or one column when `width` is 1. */
export function readPoints(where: string, name: string, data: Data, width: number): Table64 {
  const {values, shape} = readTable(where, name, data);
  if (shape.length > 2 || (shape.at(-1) !== width && !(shape.length === 1 && width === 1))) {
    refuse(where, `the shape of ${name}`, `[rows, ${width}]`, shape);
  }
  return {values, shape: [values.length / width, width]};
}

/** One x. Axes of length 1 do not matter, so a batch of one will do. */
export function readObservation(where: string, x: Data | number, shape: number[]): Table64 {
  const table = readTable(where, 'x', typeof x === 'number' ? [x] : x);
  if (!sameShape(table.shape, shape)) {
    throw new Error(
      `${where}: x has shape ${formatShape(table.shape)}, but each simulation had shape ` +
        `${formatShape(shape)}. Give one observation, in the form that the simulator returns.`,
    );
  }
  return {values: table.values, shape: [1, table.values.length]};
}

export function sameShape(a: readonly (number | null)[], b: readonly (number | null)[]): boolean {
  const squeezed = (shape: typeof a) => formatShape(shape.filter((size) => size !== 1));
  return squeezed(a) === squeezed(b);
}

export function hasNonFinite(x: unknown): boolean {
  if (typeof x === 'number') return !Number.isFinite(x);
  return (Array.isArray(x) || ArrayBuffer.isView(x)) && (x as unknown[]).some(hasNonFinite);
}

async function listOf(where: string, name: string, data: Data): Promise<unknown[]> {
  const list = data instanceof tf.Tensor ? await data.array() : data;
  if (Array.isArray(list) || ArrayBuffer.isView(list)) return Array.from(list as unknown[]);
  return refuse(where, name, 'a tensor or an array, with a row for each simulation', data);
}

/** Reads pairs, leaving out, on both sides, those whose x is not finite. */
export async function readPairs(where: string, data: SimulationData, warn: Warn): Promise<Pairs> {
  if (typeof data !== 'object' || data === null || !('theta' in data && 'x' in data)) {
    refuse(where, 'the data', '{theta, x}, as `await simulate(...)` returns', data);
  }
  const allTheta = await listOf(where, 'theta', data.theta);
  const allX = await listOf(where, 'x', data.x);
  if (allTheta.length !== allX.length) {
    throw new Error(`${where}: theta has ${allTheta.length} rows, but x has ${allX.length}.`);
  }
  readTable(where, 'theta', allTheta as Data);
  const usable = allX.map((x) => !hasNonFinite(x));
  const dropped = usable.filter((ok) => !ok).length;
  if (dropped === usable.length) throw new Error(`${where}: every x holds NaN or Infinity.`);
  if (dropped > 0) {
    warn(`${dropped} of ${usable.length} simulations hold NaN or Infinity and were left out.`);
  }
  const theta = fromRows(readRows(where, 'theta', allTheta.filter((_, i) => usable[i]) as Data));
  const {values, shape} = readTable(where, 'x', allX.filter((_, i) => usable[i]) as Data);
  const x = {values, shape: [shape[0], values.length / shape[0]]};
  return {
    theta,
    x,
    shape: shape.length > 1 ? shape.slice(1) : [1],
    failed: dropped + (data.failed ?? 0),
  };
}
