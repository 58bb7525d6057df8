import {Rng} from '../../core/random/rng';
import {fitScales, standardize, type Scale} from '../data/scaler';
import {pickRows, rowOf, sliceRows, type Table64} from '../data/tables';

/** Where the simulations lay. */
export interface Domain extends Range {
  /** Of the features. */
  scales: Scale[];
  /** The standardised features of some simulations, row after row. */
  landmarks: Float32Array;
  /** No other simulation that was tried lay this far from its nearest landmark. */
  reach: number;
}

export interface Range {
  low: number[];
  high: number[];
}

export interface ObservationCheck {
  /** Whether x is unlike the simulations, so that its posterior is an extrapolation. */
  outside: boolean;
  /** From x to the nearest stored simulation. Simulations themselves stay below 1. */
  distance: number;
  /** Why x counts as outside. */
  reason?: string;
}

const LANDMARKS = 500;
const PROBES = 1000;
/** Wide features get fewer landmarks, to keep saved posteriors small. */
const MAX_STORED = 200_000;
const SLACK = 1.2;

/** The range of each of `columns` columns, which repeat along a row as an image's channels do. */
export function rangeOf({values}: Table64, columns: number): Range {
  const low = new Array<number>(columns).fill(Infinity);
  const high = new Array<number>(columns).fill(-Infinity);
  for (let i = 0; i < values.length; i++) {
    low[i % columns] = Math.min(low[i % columns], values[i]);
    high[i % columns] = Math.max(high[i % columns], values[i]);
  }
  return {low, high};
}

/** The index of the first value that lies beyond its range by over `margin` of its width, or −1. */
export function firstBeyond({low, high}: Range, values: Float64Array, margin: number): number {
  return values.findIndex((value, i) => {
    const [from, to] = [low[i % low.length], high[i % low.length]];
    // The second term forgives a constant that has been through float32.
    const allowed = margin * (to - from) + 1e-6 * Math.abs(to);
    return value < from - allowed || value > to + allowed;
  });
}

function nearest(landmarks: Float32Array, point: Float32Array): number {
  let least = Infinity;
  for (let at = 0; at < landmarks.length; at += point.length) {
    let squares = 0;
    for (let j = 0; j < point.length; j++) squares += (landmarks[at + j] - point[j]) ** 2;
    least = Math.min(least, squares);
  }
  return Math.sqrt(least);
}

export function fitDomain(range: Range, features: Table64): Domain {
  const count = Math.ceil(
    Math.min(LANDMARKS, features.shape[0] / 2, MAX_STORED / features.shape[1]),
  );
  const chosen = new Rng(0, 'domain').permutation(features.shape[0]).subarray(0, count + PROBES);
  const some = pickRows(features, chosen);
  const scales = fitScales(some);
  const points = standardize(scales, some);
  const landmarks = sliceRows(points, 0, count).values.slice();
  // Discrete features can coincide with a landmark every time.
  let farthest = 0.01;
  for (let row = count; row < points.shape[0]; row++) {
    farthest = Math.max(farthest, nearest(landmarks, rowOf(points, row)));
  }
  return {...range, scales, landmarks, reach: SLACK * farthest};
}

const short = (value: number) => Number(value.toPrecision(4));

/** The range catches one wild value among many; the distance catches an unseen combination. */
export function checkDomain(domain: Domain, x: Table64, features: Table64): ObservationCheck {
  const {low, high, scales, landmarks, reach} = domain;
  const distance = nearest(landmarks, standardize(scales, features).values) / reach;
  const i = firstBeyond(domain, x.values, 0.25);
  let reason: string | undefined;
  if (i >= 0) {
    const range = `[${short(low[i % low.length])}, ${short(high[i % low.length])}]`;
    reason = `value ${i} of x is ${short(x.values[i])}, and the simulations span ${range}`;
  } else if (distance > 1) {
    reason = `x is ${distance.toFixed(1)} times as far from the simulations as they are from each other`;
  }
  return reason ? {outside: true, distance, reason} : {outside: false, distance};
}
