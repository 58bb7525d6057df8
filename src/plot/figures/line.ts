import type {Data} from '../../core/data';
import {checkFlag, checkOptions} from '../../core/options';
import {figure, FIGURE_OPTIONS, type Chart, type FigureOptions} from '../svg/figure';
import {checkObject, readColumn, readText, toList} from '../input/data';
import type {Entry} from '../svg/legend';
import {OutlierFilter, type OutlierOptions} from '../input/outliers';
import {fill, readColor, stroke} from '../svg/style';
import type {XY} from '../svg/element';

/** Points joined in the order given. */
export interface Curve {
  x: Data;
  y: Data;
  /** Shades y ± error. */
  error?: Data;
  label?: string;
  color?: string;
  dashed?: boolean;
}

export interface LineOptions extends FigureOptions, OutlierOptions {
  xLabel?: string;
  yLabel?: string;
}

const WHERE = 'linePlot';

function readCurve(curve: Curve, index: number) {
  checkObject(WHERE, 'a curve', curve, ['x', 'y']);
  checkOptions(`${WHERE}, curve ${index}`, curve, ['x', 'y', 'error', 'label', 'color', 'dashed']);
  const x = readColumn(WHERE, 'x', curve.x);
  const y = readColumn(WHERE, 'y', curve.y, x.length);
  const error = curve.error === undefined ? [] : readColumn(WHERE, 'error', curve.error, x.length);
  const edge = (side: number) => error.map((reach, n): XY => [x[n], y[n] + side * reach]);
  const color = readColor(WHERE, curve.color, index);
  const dashes = checkFlag(WHERE, 'dashed', curve.dashed ?? false) && {'stroke-dasharray': '5 3'};
  return {
    points: x.map((at, n): XY => [at, y[n]]),
    upper: edge(1),
    lower: edge(-1),
    label: readText(WHERE, 'label', curve.label),
    color,
    style: {...stroke(color), ...dashes},
  };
}

/** One curve or several on shared axes, such as the losses of several runs, as SVG text. */
export function linePlot(curves: Curve | readonly Curve[], options: LineOptions = {}): string {
  checkOptions(WHERE, options, [...FIGURE_OPTIONS, 'keepOutliers', 'xLabel', 'yLabel']);
  const list = Array.isArray(curves) ? toList(WHERE, 'the curves', curves) : [curves];
  const read = (list as Curve[]).map(readCurve);
  const filter = new OutlierFilter(WHERE, options);
  const columns = (name: string, line: 'points' | 'upper' | 'lower', i: number) =>
    read.map((curve, k): [string, number[]] => [
      `${name} of curve ${k}`,
      curve[line].map((point) => point[i]),
    ]);
  const heights = [
    ...columns('y', 'points', 1),
    ...columns('y + error', 'upper', 1),
    ...columns('y − error', 'lower', 1),
  ];
  const chart: Chart = {
    x: {
      range: filter.range(columns('x', 'points', 0)),
      label: readText(WHERE, 'xLabel', options.xLabel, 'x'),
    },
    y: {range: filter.range(heights), label: readText(WHERE, 'yLabel', options.yLabel, 'y')},
    draw: (panel) => [
      ...read.map(({upper, lower, color}) =>
        upper.length > 0 ? panel.between(upper, lower, fill(color, 0.2)) : '',
      ),
      ...read.map(({points, style}) => panel.curve(points, style)),
    ],
  };
  const legend = read
    .filter(({label}) => label)
    .map(({label, style}): Entry => ({label, mark: 'line', style}));
  return figure(WHERE, options, {charts: [chart], legend, panel: [400, 250]});
}
