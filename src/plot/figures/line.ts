import type {Data} from '../../core/data';
import {checkFlag, checkOptions} from '../../core/options';
import {figure, FIGURE_OPTIONS, type Chart, type FigureOptions} from '../svg/figure';
import {checkObject, readColumn, readText, toList} from '../input/data';
import type {Entry} from '../svg/legend';
import {rangeOf} from '../range';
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

export interface LineOptions extends FigureOptions {
  xLabel?: string;
  yLabel?: string;
}

const WHERE = 'linePlot';

function readCurve(curve: Curve, index: number) {
  checkObject(WHERE, 'a curve', curve, ['x', 'y']);
  const x = readColumn(WHERE, 'x', curve.x);
  const y = readColumn(WHERE, 'y', curve.y, x.length);
  const error = curve.error === undefined ? [] : readColumn(WHERE, 'error', curve.error, x.length);
  const edge = (side: number) => error.map((reach, n): XY => [x[n], y[n] + side * reach]);
  const color = readColor(WHERE, curve.color, index);
  const dashes = checkFlag(WHERE, 'dashed', curve.dashed ?? false) && {'stroke-dasharray': '5 3'};
  return {
    points: x.map((at, n): XY => [at, y[n]]),
    band: [...edge(1), ...edge(-1).reverse()],
    label: readText(WHERE, 'label', curve.label),
    color,
    style: {...stroke(color), ...dashes},
  };
}

/** One curve or several on shared axes, such as the losses of several runs, as SVG text. */
export function linePlot(curves: Curve | readonly Curve[], options: LineOptions = {}): string {
  checkOptions(WHERE, options, [...FIGURE_OPTIONS, 'xLabel', 'yLabel']);
  const list = Array.isArray(curves) ? toList(WHERE, 'the curves', curves) : [curves];
  const read = (list as Curve[]).map(readCurve);
  const all = read.flatMap(({points, band}) => [...points, ...band]);
  const axis = (i: number, name: 'xLabel' | 'yLabel') => ({
    range: rangeOf(all.map((point) => point[i])),
    label: readText(WHERE, name, options[name], name[0]),
  });
  const chart: Chart = {
    x: axis(0, 'xLabel'),
    y: axis(1, 'yLabel'),
    draw: (panel) => [
      ...read.map(({band, color}) =>
        band.length > 0 ? panel.shape([band], fill(color, 0.2)) : '',
      ),
      ...read.map(({points, color, style}) =>
        points.length > 1 ? panel.line(points, style) : panel.dots(points, 2.5, {fill: color}),
      ),
    ],
  };
  const legend = read
    .filter(({label}) => label)
    .map(({label, style}): Entry => ({label, mark: 'line', style}));
  return figure(WHERE, options, {charts: [chart], legend, panel: [400, 250]});
}
