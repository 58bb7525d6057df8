import {refuse} from './options';

/** What is known about parameters besides their values. Each list has an entry for each parameter. */
export interface ParameterInfo {
  /** They appear in warnings, results, plots and files. */
  names?: readonly string[];
  /** `[low, high]`, with `null` for an open end. */
  bounds?: readonly (readonly [low: number | null, high: number | null] | null)[];
  /** Whether the parameter is like an angle: its two bounds are the same point. */
  periodic?: readonly boolean[];
  /** Whether the parameter takes whole numbers only. */
  integer?: readonly boolean[];
}

export const PARAMETER_KEYS = ['names', 'bounds', 'periodic', 'integer'] as const;

const isFlag = (item: unknown) => typeof item === 'boolean';
const isName = (item: unknown) => typeof item === 'string' && item !== '';
const isBound = (item: unknown) => item === null || (Array.isArray(item) && item.length === 2);

const ENTRIES = {
  names: {wanted: 'one name', accepts: isName},
  bounds: {wanted: 'one [low, high] or null', accepts: isBound},
  periodic: {wanted: 'one true or false', accepts: isFlag},
  integer: {wanted: 'one true or false', accepts: isFlag},
};

/** A checked copy of the lists that `info` has. */
export function readParameterInfo(where: string, info: ParameterInfo, count: number) {
  const given = PARAMETER_KEYS.filter((key) => info[key] !== undefined).map((key) => {
    const [list, {wanted, accepts}] = [info[key], ENTRIES[key]];
    if (!Array.isArray(list) || list.length !== count || !Array.from(list).every(accepts)) {
      refuse(where, key, `${wanted} per parameter (${count})`, list);
    }
    return [key, [...list]];
  });
  const copy: ParameterInfo = Object.fromEntries(given);
  const {names, bounds, periodic, integer} = copy;
  if (names && new Set(names).size < count) refuse(where, 'names', 'all different', names);
  periodic?.forEach((isPeriodic, j) => {
    if (!isPeriodic) return;
    const name = parameterName(copy, j);
    if (integer?.[j]) throw new Error(`${where}: ${name} cannot be both periodic and integer.`);
    if (!bounds?.[j]?.every(Number.isFinite)) {
      throw new Error(`${where}: ${name} is periodic, so it needs two bounds, such as [0, 360].`);
    }
  });
  return copy;
}

/** How a message refers to parameter j. */
export function parameterName({names}: ParameterInfo, j: number): string {
  return names ? `'${names[j]}'` : `parameter ${j}`;
}

/** The point of [low, high) that differs from `value` by a whole number of periods. */
export function wrap(value: number, low: number, high: number): number {
  if (value >= low && value < high) return value;
  const wrapped = value - (high - low) * Math.floor((value - low) / (high - low));
  return wrapped >= low && wrapped < high ? wrapped : low;
}

/**
 * Where to cut the circle of a periodic parameter so that its draws lie together: opposite their
 * circular mean. After `wrap(value, cut, cut + period)` their centre lies near [low, high).
 */
export function cutOf(
  values: ArrayLike<number>,
  low: number,
  high: number,
  weights?: ArrayLike<number>,
): number {
  const turn = (2 * Math.PI) / (high - low);
  let [sine, cosine] = [0, 0];
  for (let i = 0; i < values.length; i++) {
    sine += (weights?.[i] ?? 1) * Math.sin(turn * (values[i] - low));
    cosine += (weights?.[i] ?? 1) * Math.cos(turn * (values[i] - low));
  }
  return wrap(low + Math.atan2(sine, cosine) / turn, low, high) - (high - low) / 2;
}
