import {max} from 'd3-array';
import {checkChoice, checkFlag, checkOptions, refuse} from '../../core/options';
import type {AxisSpec} from '../svg/axis';
import {figure, FIGURE_OPTIONS, type Chart, type FigureOptions} from '../svg/figure';
import {toList} from '../input/data';
import type {Entry} from '../svg/legend';
import {rangeOf} from '../range';
import {PALETTE, stroke} from '../svg/style';
import type {XY} from '../svg/element';

/** Each metric's value at each epoch. */
type Logs = Record<string, readonly unknown[]>;

export interface HistoryOptions extends FigureOptions {
  /** The metrics to draw, named without `val_`. Default: all. */
  metrics?: readonly string[];
  /** A logarithmic axis for each metric whose values are all positive. Default: false. */
  logScale?: boolean;
}

const WHERE = 'historyPlot';
const SERIES = [
  {prefix: '', label: 'Training', color: PALETTE[0]},
  {prefix: 'val_', label: 'Validation', color: PALETTE[1]},
];

/** The runs of finite values: an epoch that gave NaN leaves a gap. */
function finiteSegments(name: string, values: unknown, epochs: readonly number[]): XY[][] {
  const found: XY[][] = [[]];
  toList(WHERE, name, values).forEach((value, k) => {
    // JSON writes NaN as null.
    if (typeof value !== 'number' && value !== null)
      refuse(WHERE, `${name}[${k}]`, 'a number', value);
    if (Number.isFinite(value))
      found[found.length - 1].push([(epochs[k] ?? k) + 1, value as number]);
    else found.push([]);
  });
  return found.filter((segment) => segment.length > 0);
}

function verticalAxis(label: string, values: number[], logScale: boolean): AxisSpec {
  if (!logScale || !values.every((value) => value > 0)) return {label, range: rangeOf(values)};
  const [low, high] = rangeOf(values.map(Math.log));
  return {label, kind: 'log', range: [Math.exp(low), Math.exp(high)]};
}

/**
 * Training curves as SVG text: a panel for each metric, with its validation curve beside it.
 *
 * @param history what `fit` returns, or its `history` field.
 */
export function historyPlot(
  history: {history: Logs; epoch?: readonly number[]} | Logs,
  options: HistoryOptions = {},
): string {
  checkOptions(WHERE, options, [...FIGURE_OPTIONS, 'metrics', 'logScale']);
  const logs = (history?.history ?? history) as Logs;
  if (typeof logs !== 'object' || !logs || Array.isArray(logs) || !Object.keys(logs).length) {
    refuse(WHERE, 'the history', 'the awaited result of fit, with at least one epoch', history);
  }
  const epochs = ((logs !== history && history.epoch) || []) as number[];
  const names = [...new Set(Object.keys(logs).map((key) => key.replace(/^val_/, '')))];
  const metrics = toList(WHERE, 'metrics', options.metrics ?? names).map((name, i) =>
    checkChoice(WHERE, `metrics[${i}]`, name, names),
  );
  const logScale = checkFlag(WHERE, 'logScale', options.logScale ?? false);
  const present = (metric: string) =>
    SERIES.filter(({prefix}) => Object.hasOwn(logs, prefix + metric));

  const charts = metrics.map((metric): Chart => {
    const lines = present(metric).flatMap(({prefix, color}) =>
      finiteSegments(prefix + metric, logs[prefix + metric], epochs).map((points) => ({
        points,
        color,
      })),
    );
    const count = max(present(metric), ({prefix}) => logs[prefix + metric].length) as number;
    const [first, last] = [0, count - 1].map((k) => (epochs[k] ?? k) + 1);
    const values = lines.flatMap(({points}) => points.map(([, value]) => value));
    return {
      x: {label: 'Epoch', kind: 'integer', range: [first - 1, last + Math.max(0.02 * count, 0.5)]},
      y: verticalAxis(metric, values, logScale),
      draw: (panel) =>
        lines.map(({points, color}) =>
          points.length > 1
            ? panel.line(points, stroke(color))
            : panel.dots(points, 2.5, {fill: color}),
        ),
    };
  });
  const legend = [...new Set(metrics.flatMap(present))].map(({label, color}): Entry => ({
    label,
    mark: 'line',
    style: stroke(color),
  }));
  return figure(WHERE, options, {
    charts,
    legend,
    panel: charts.length > 1 ? [230, 180] : [400, 250],
  });
}
