// A weight of 2 counts a row twice: in the loss, in N, in the statistics and in the logs.
import * as tf from '@tensorflow/tfjs-core';
import {formatIndex, formatShape, readTable32, type Data} from '../../core/data';
import {checkNonNegative, refuse} from '../../core/options';
import type {Rows} from '../../tfjs/model/feeds';
import {countRows, pickExamples, type Examples} from './examples';

export type ClassWeights = Record<number, number>;

/** A weight for each row of the targets `ys`, or for each of their pixels or steps. */
export async function readSampleWeight(where: string, name: string, data: Data, ys: Rows[]) {
  const {values, shape: given} = await readTable32(where, name, data);
  const shape = given.length > 1 && given.at(-1) === 1 ? given.slice(0, -1) : given;
  for (const y of ys) {
    const positions = y.shape.slice(0, -1);
    if (tf.util.arraysEqual(shape, positions.slice(0, shape.length))) continue;
    const finest = positions.length > 1 ? ` or ${formatShape(positions)}` : '';
    throw new Error(
      `${where}: ${name} has shape ${formatShape(given)}, but the targets need ` +
        `${formatShape(positions.slice(0, 1))}${finest}.`,
    );
  }
  const at = values.findIndex((weight) => weight < 0);
  if (at >= 0) checkNonNegative(where, name + formatIndex(at, shape), values[at]);
  return {values, shape};
}

const isMap = (value: unknown) => value instanceof Map;

/** The `classWeight` option, for each output. It is one map, or a list of maps, or maps by name. */
export function readClassWeights(
  where: string,
  option: unknown,
  outputs: string[],
): (ClassWeights | undefined)[] {
  if (option == null) return [];
  const refuseIt = (wanted: string) => refuse(where, 'classWeight', wanted, option);
  if (typeof option !== 'object' || [option, ...Object.values(option)].some(isMap)) {
    return refuseIt('a plain object such as {0: 1, 1: 5}');
  }
  const entries = Object.entries(option);
  const isFlat = entries.some(([, value]) => typeof value !== 'object');
  const keys = Array.isArray(option) ? outputs.map((_, i) => String(i)) : outputs;
  if (isFlat ? outputs.length > 1 : entries.some(([key]) => !keys.includes(key))) {
    refuseIt(`a list with a map for each output, or maps keyed by ${outputs.join(', ')}`);
  }
  const maps = isFlat ? [option] : keys.map((key) => Reflect.get(option, key) ?? undefined);
  for (const [key, weight] of maps.flatMap((map) => Object.entries(map ?? {}))) {
    if (!/^\d+$/.test(key)) refuse(where, 'each key of classWeight', 'a class number', key);
    checkNonNegative(where, `classWeight[${key}]`, weight);
  }
  return maps;
}

/** The weight of each of `count` positions, from `weights` that may have one for each row only. */
export function spread(weights: Rows | undefined, count: number): Float32Array {
  const result = new Float32Array(count).fill(1);
  const run = count / (weights?.values.length ?? 1);
  weights?.values.forEach((weight, i) => result.fill(weight, i * run, (i + 1) * run));
  return result;
}

/** `padding` and the positions of weight 0. A wild target there would give a loss of 0 × ∞. */
export function withZeroWeights(padding: Uint8Array | undefined, y: Rows, weights?: Rows) {
  if (!weights?.values.includes(0)) return padding;
  const all = spread(weights, y.values.length / y.shape[y.shape.length - 1]);
  return Uint8Array.from(all, (weight, i) => padding?.[i] || Number(weight === 0));
}

const sum = (values: Float32Array) => values.reduce((total, value) => total + value, 0);

/** `examples` with each position's weight multiplied by that of its class. */
export function weighClasses(
  where: string,
  name: string,
  examples: Examples,
  classWeights: (ClassWeights | undefined)[],
): Examples {
  const weights = examples.ys.map((y, output) => {
    const [byClass, given] = [classWeights[output], examples.weights[output]];
    if (!byClass) return given;
    const [shape, width] = [y.shape.slice(0, -1), y.shape[y.shape.length - 1]];
    const values = spread(given, y.values.length / width).map((weight, i) => {
      if (examples.observed[output]?.values[i * width] === 0) return weight;
      const row = y.values.subarray(i * width, (i + 1) * width);
      const label = width > 1 ? row.indexOf(row.reduce((a, b) => Math.max(a, b))) : row[0];
      const isMultiLabel = width > 1 && sum(row) > 1.01;
      if (!isMultiLabel && label in byClass) return weight * byClass[label];
      throw new Error(
        `${where}: ${name}${formatIndex(i, shape)} ` +
          (isMultiLabel
            ? 'has several labels, so classWeight cannot weigh it. Use sampleWeight.'
            : `is of class ${label}, for which classWeight has no weight. Give every class one.`),
      );
    });
    return {values, shape};
  });
  return {...examples, weights};
}

/** Each row's weight, as a mean over its outputs, pixels and steps. */
export function rowWeights(examples: Examples): Rows | undefined {
  if (!examples.weights.some(Boolean)) return undefined;
  const rows = countRows(examples);
  const values = new Float32Array(rows).map((_, row) => {
    const means = examples.weights.map((weights) => {
      if (!weights) return 1;
      const size = weights.values.length / rows;
      return sum(weights.values.subarray(row * size, (row + 1) * size)) / size;
    });
    return means.reduce((a, b) => a + b) / means.length;
  });
  return {values, shape: [rows]};
}

/** The rows whose weight is not 0, or all rows if there are none. The others may hold wild inputs. */
export function countedRows(examples: Examples): Examples {
  const weights = rowWeights(examples)?.values;
  if (!weights?.includes(0)) return examples;
  const rows = Int32Array.from(weights.keys()).filter((row) => weights[row] > 0);
  return rows.length > 0 ? pickExamples(examples, rows) : examples;
}

/** How many rows `examples` count as. */
export function totalWeight(examples: Examples): number {
  const weights = rowWeights(examples);
  return weights ? sum(weights.values) : countRows(examples);
}

export function checkTotalWeight(where: string, total: number): number {
  if (total > 0) return total;
  throw new Error(`${where}: every training row has a weight of 0, so there is nothing to learn.`);
}
