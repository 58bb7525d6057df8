import {max, range as sequence} from 'd3-array';
import {scaleLinear, scaleLog} from 'd3-scale';
import {commonExponent, digitsOf, formatValue, magnitude, powerOfTen} from '../text/numbers';
import type {Range} from '../range';
import {TICK_SIZE} from './style';
import {widthOf} from './text';

export interface AxisSpec {
  range: Range;
  label: string;
  kind?: 'linear' | 'log' | 'integer';
  /** Keeps tick labels clear of the ends, where another panel begins. */
  hasNeighbors?: boolean;
  /** The one value to mark, on the axis of a constant. */
  only?: number;
}

interface Tick {
  value: number;
  text: string;
}

export interface Axis {
  /** From data to pixels within the panel. */
  scale: (value: number) => number;
  ticks: Tick[];
  /** With any offset and power of ten that the ticks leave out. */
  label: string;
}

type Labelling = Pick<Axis, 'ticks' | 'label'>;

interface TickRule {
  steps: number[];
  /** Ticks with more digits than this give up an offset to the axis label. */
  digits: number;
  /** The number of ticks at which this rule is taken. */
  enough: number;
  /** Starts as near the edge as a label fits, instead of at a multiple of the step. */
  shifted?: boolean;
}

/** Round steps are best, but a narrow panel may need odd ones, or an offset, to show a scale. */
const TICK_RULES: TickRule[] = [
  {steps: [1, 2, 5], digits: 6, enough: 3},
  {steps: [1, 2, 4, 5], digits: 6, enough: 2},
  {steps: [1, 2, 3, 4, 5, 6, 8], digits: 6, enough: 2},
  {steps: [1, 2, 3, 4, 5, 6, 8], digits: 2, enough: 0, shifted: true},
];

const MAX_LABEL_WIDTH = 48;

/** Labels multiples of 10^`place`, moving what they have in common into the axis label. */
function label(values: number[], place: number, digits: number, name: string): Labelling {
  const largest = (list: number[]) => max(list, Math.abs) ?? 0;
  const isLong = magnitude(largest(values)) - place >= digits;
  const roundest = 10 ** (place + 2);
  const offset = isLong ? Math.round(values[0] / roundest) * roundest : 0;
  const exponent = commonExponent(largest(values.map((value) => value - offset)), place);
  const shift = `${offset > 0 ? '−' : '+'} ${formatValue(Math.abs(offset), 15)}`;
  return {
    ticks: values.map((value) => ({value, text: digitsOf(value - offset, place, exponent)})),
    label: [name, offset ? shift : '', exponent ? `(×${powerOfTen(exponent)})` : '']
      .filter(Boolean)
      .join(' '),
  };
}

/** The densest ticks, at one of the given steps, whose labels have room. */
function densestTicks(
  spec: AxisSpec,
  length: number,
  isHorizontal: boolean,
  rule: TickRule,
): Labelling {
  const [low, high] = spec.range;
  const pixels = length / (high - low);
  const closest = spec.hasNeighbors ? 26 : 38;
  const first = Math.max(magnitude(closest / pixels), spec.kind === 'integer' ? 0 : -Infinity);
  for (let place = first; place < first + 3; place++) {
    for (const step of rule.steps.map((multiple) => multiple * 10 ** place)) {
      const unit = rule.shifted ? 10 ** place : step;
      const inset = rule.shifted ? MAX_LABEL_WIDTH / 2 / pixels : 0;
      const start = unit * Math.ceil((low + inset) / unit - 1e-9);
      const values = sequence(Math.floor((high - start) / step + 1e-9) + 1).map(
        (k) => start + k * step,
      );
      const all = label(values, place, rule.digits, spec.label);
      const size = (tick: Tick) => (isHorizontal ? widthOf(tick.text, TICK_SIZE) : TICK_SIZE);
      if (step * pixels < Math.max(closest, (max(all.ticks, size) ?? 0) + 9)) continue;
      const clearance = (tick: Tick) => pixels * Math.min(tick.value - low, high - tick.value);
      const isClear = (tick: Tick) => !spec.hasNeighbors || clearance(tick) >= size(tick) / 2 + 1;
      return {...all, ticks: all.ticks.filter(isClear)};
    }
  }
  return {ticks: [], label: spec.label};
}

function logarithmic(spec: AxisSpec, pixels: number[], length: number): Axis {
  const scale = scaleLog(spec.range, pixels);
  const pixelsPerDecade = length / Math.log10(spec.range[1] / spec.range[0]);
  const labelled = pixelsPerDecade > 65 ? [1, 2, 5] : [1];
  const textOf = (value: number) => {
    const exponent = magnitude(value);
    const digit = Math.round(value / 10 ** exponent);
    if (!labelled.includes(digit)) return '';
    if (spec.range[0] > 1e-4 && spec.range[1] < 1e5) return formatValue(value);
    return `${digit === 1 ? '' : `${digit}×`}${powerOfTen(exponent)}`;
  };
  const ticks = scale.ticks(length / 35).map((value) => ({value, text: textOf(value)}));
  return {scale, ticks, label: spec.label};
}

/** An axis `length` pixels long, with round ticks that do not collide. */
export function makeAxis(spec: AxisSpec, length: number, direction: 'x' | 'y'): Axis {
  const pixels = direction === 'x' ? [0, length] : [length, 0];
  if (spec.only !== undefined) {
    const ticks = [{value: spec.only, text: formatValue(spec.only)}];
    return {scale: scaleLinear(spec.range, pixels), ticks, label: spec.label};
  }
  const isLog = spec.kind === 'log';
  if (isLog && spec.range[1] > 10 * spec.range[0]) return logarithmic(spec, pixels, length);
  const tries = TICK_RULES.map((rule) => densestTicks(spec, length, direction === 'x', rule));
  const labelling = tries[TICK_RULES.findIndex(({enough}, k) => tries[k].ticks.length >= enough)];
  return {
    scale: isLog ? scaleLog(spec.range, pixels) : scaleLinear(spec.range, pixels),
    ...labelling,
  };
}
