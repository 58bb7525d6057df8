import {zip} from 'd3-array';
import type {Data} from '../../core/data';
import {checkOptions, refuse} from '../../core/options';
import {figure, FIGURE_OPTIONS, type Chart, type FigureOptions} from '../svg/figure';
import {checkObject, readColumn, readText, toList} from '../input/data';
import type {Entry} from '../svg/legend';
import {readColor, REFERENCE, stroke} from '../svg/style';
import type {XY} from '../svg/element';

/** What `reliability` returns, with a name and a CSS colour if wanted. */
export interface ReliabilityCurve {
  expected: Data;
  observed: Data;
  label?: string;
  color?: string;
}

export interface ReliabilityOptions extends FigureOptions {
  /** Default: 'Expected coverage'. */
  xLabel?: string;
  /** Default: 'Observed coverage'. */
  yLabel?: string;
}

const WHERE = 'reliabilityPlot';
const MAX_MARKERS = 30;

function readCurve(curve: ReliabilityCurve, index: number) {
  checkObject(WHERE, 'a curve', curve, ['expected', 'observed']);
  // Results hold further numbers, which are not drawn. Further text is a misspelt label or color.
  const texts = Object.entries(curve).filter(([, value]) => typeof value === 'string');
  checkOptions(`${WHERE}, curve ${index}`, Object.fromEntries(texts), ['label', 'color']);
  const expected = readColumn(WHERE, 'expected', curve.expected);
  const observed = readColumn(WHERE, 'observed', curve.observed, expected.length);
  const invalid = [...expected, ...observed].find((share) => Math.abs(share - 0.5) > 0.5 + 1e-6);
  if (invalid !== undefined) refuse(WHERE, 'expected and observed', 'shares in [0, 1]', invalid);
  return {
    points: zip(expected, observed)
      .map(([x, y]): XY => [x, y])
      .sort((a, b) => a[0] - b[0]),
    label: readText(WHERE, 'label', curve.label),
    color: readColor(WHERE, curve.color, index),
  };
}

/**
 * Observed against expected coverage, for one curve or several, as SVG text. A curve under the
 * diagonal is overconfident.
 */
export function reliabilityPlot(
  curves: ReliabilityCurve | readonly ReliabilityCurve[],
  options: ReliabilityOptions = {},
): string {
  checkOptions(WHERE, options, [...FIGURE_OPTIONS, 'xLabel', 'yLabel']);
  const list = Array.isArray(curves) ? toList(WHERE, 'the curves', curves) : [curves];
  const read = (list as ReliabilityCurve[]).map(readCurve);
  const chart: Chart = {
    x: {range: [0, 1], label: readText(WHERE, 'xLabel', options.xLabel, 'Expected coverage')},
    y: {range: [0, 1], label: readText(WHERE, 'yLabel', options.yLabel, 'Observed coverage')},
    draw: (panel) => [
      panel.diagonal(REFERENCE),
      ...read.flatMap(({points, color}) => [
        panel.line(points, stroke(color)),
        points.length <= MAX_MARKERS ? panel.dots(points, 2.5, {fill: color}) : '',
      ]),
    ],
  };
  const legend = read
    .filter(({label}) => label)
    .map(({label, color}): Entry => ({label, mark: 'line', style: stroke(color)}));
  legend.push({label: 'Ideal', mark: 'line', style: REFERENCE});
  return figure(WHERE, options, {charts: [chart], legend, panel: [290, 290]});
}
