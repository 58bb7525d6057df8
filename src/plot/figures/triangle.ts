import {extent, max, range as sequence} from 'd3-array';
import {checkLevel, checkOptions, numberCheck, refuse} from '../../core/options';
import type {Bound} from '../../core/parameters';
import {Bijection} from '../../inference/bounds';
import {makeAxis, type Axis} from '../svg/axis';
import {page, RIGHT_MARGIN, topMargin} from '../svg/figure';
import {readText, toList} from '../input/data';
import {drawEntry, entryWidth, flowLegend, LEGEND_ROW, type Entry} from '../svg/legend';
import {marginalCurve} from '../density/marginal-curve';
import {BOTTOM_MARGIN, leftMargin, Panel} from '../svg/panel';
import {PARAMETER_OPTIONS, readComparison} from '../input/comparison';
import type {Comparison, ParameterOptions} from '../input/comparison';
import type {Posterior} from '../input/posterior';
import {clamp, isPoint, pad, type Range} from '../range';
import {credibleRegions} from '../density/regions';
import {fill, REFERENCE, stroke} from '../svg/style';

export interface TriangleOptions extends ParameterOptions {
  /** `[low, high]` or `null` for each parameter, and optionally for the derived ones after them. */
  bounds?: readonly Bound[];
  /** The mass inside each contour. Default: [0.68, 0.95]. */
  levels?: readonly number[];
  /** The side of a panel in pixels. Default: 150, and less beyond four parameters. */
  panelSize?: number;
  title?: string;
}

const WHERE = 'trianglePlot';
const OPTIONS = [...PARAMETER_OPTIONS, 'bounds', 'levels', 'panelSize', 'title'];
const MAX_PARAMETERS = 30;
const checkPanelSize = numberCheck('from 80 to 2000 pixels', (size) => size >= 80 && size <= 2000);

function readBounds({posteriors, labels, size}: Comparison, given?: readonly Bound[]): Range[] {
  const {low, high} = new Bijection(WHERE, given, given?.length === size ? size : labels.length);
  return labels.map((_, i) => {
    const bounds: Range = [low[i] ?? -Infinity, high[i] ?? Infinity];
    // Samples that passed through a tensor may have been rounded across a bound.
    const isOutside = (value: number) => Math.fround(value) !== Math.fround(clamp(value, bounds));
    const limits = `its bounds, ${bounds.join(' and ')}`;
    for (const {marginals} of posteriors) {
      const {values, span, mean} = marginals[i];
      if (marginals[0].gaussian) {
        // Cut off at the bounds, it would look like a constant on one of them.
        if (!isOutside(clamp(clamp(mean, bounds), span))) continue;
        refuse(WHERE, `the mean of parameter ${i}`, `within 3.6σ of ${limits}`, mean);
      }
      const invalid = values.find(isOutside);
      if (invalid === undefined) continue;
      refuse(WHERE, `the samples of parameter ${i}`, `within ${limits}`, invalid);
    }
    return bounds;
  });
}

/** An axis range that shows every posterior and the true value, and stops at the bounds. */
function viewOf(
  {posteriors, truth}: Comparison,
  i: number,
  bounds: Range,
): {range: Range; only?: number} {
  const spans = posteriors.map(({marginals}) => marginals[i].span);
  const marks = [
    ...spans.filter(isPoint).map(([at]) => at),
    ...(truth[i] === null ? [] : [truth[i]]),
  ];
  const [low, high] = extent([...spans.flat(), ...marks]) as Range;
  const margins = marks.flatMap((at) => [at - 0.06 * (high - low), at + 0.06 * (high - low)]);
  const view = extent([low, high, ...margins], (at) => clamp(at, bounds)) as Range;
  return isPoint(view) ? {range: pad(view, 0), only: view[0]} : {range: view};
}

function diagonalMarks(panel: Panel, {posteriors}: Comparison, i: number, bounds: Range[]) {
  return posteriors.map(({marginals, weights, color}) =>
    panel.line(marginalCurve(marginals[i], weights, bounds[i]), stroke(color)),
  );
}

function jointMarks(
  panel: Panel,
  {posteriors}: Comparison,
  pair: [number, number],
  bounds: Range[],
  levels: number[],
) {
  // Every outline goes over every fill, so that no posterior hides another.
  const [fills, outlines]: string[][] = [[], []];
  for (const posterior of posteriors) {
    const {color, filled} = posterior;
    credibleRegions(posterior, pair, bounds, levels).forEach((region, k) => {
      const isInner = k === levels.length - 1;
      // A white layer under the fill keeps its hue from being muddied by the posteriors beneath.
      if (filled && k === 0 && fills.length > 0)
        fills.push(panel.shape(region, fill('#ffffff', 0.75)));
      if (filled) fills.push(panel.shape(region, fill(color, isInner ? 0.5 : 0.22)));
      const width =
        (isInner ? 1.2 : 0.8) * (filled ? 1 : 1.3) * (region[0]?.length === 2 ? 2.5 : 1);
      outlines.push(panel.shape(region, {...stroke(color, width), 'stroke-linecap': 'round'}));
    });
  }
  return [...fills, ...outlines];
}

function legendOf({posteriors, truth}: Comparison): Entry[] {
  const entries = posteriors
    .filter(({label}) => label)
    .map(({label, color, filled}): Entry => {
      if (!filled) return {label, mark: 'line', style: stroke(color)};
      return {label, mark: 'area', style: {...fill(color, 0.6), ...stroke(color, 1)}};
    });
  const hasTruth = entries.length > 0 && truth.some((value) => value !== null);
  return hasTruth ? [...entries, {label: 'True value', mark: 'line', style: REFERENCE}] : entries;
}

/** The legend takes the empty corner if it fits there, and otherwise goes above the panels. */
function placeLegend(entries: Entry[], left: number, top: number, count: number, side: number) {
  const width = max(entries, entryWidth) ?? 0;
  const rowsCovered = Math.ceil((entries.length * LEGEND_ROW + 10) / side);
  if (width + 15 > (count - rowsCovered) * side)
    return flowLegend(entries, left, top, count * side);
  const x = left + count * side - width;
  const drawn = entries.map((entry, k) => drawEntry(entry, x, top + 4 + k * LEGEND_ROW, Infinity));
  return {markup: drawn.join(''), height: 0};
}

/**
 * A triangle (corner) plot of one posterior or several, as SVG text: each parameter's marginal
 * density on the diagonal, and under it the regions of highest density that hold 68% and 95% of
 * each pair's mass. For a 2-D unit Gaussian their radii are 1.51 and 2.45.
 *
 * @example
 * trianglePlot([{samples, label: 'NUTS'}, {mean, covariance, label: 'Network'}], {
 *   labels: ['ω_{b}', 'A_{s}'],
 *   truth: [0.0224, 2.1e-9],
 * });
 */
export function trianglePlot(
  posteriors: Posterior | readonly Posterior[],
  options: TriangleOptions = {},
): string {
  checkOptions(WHERE, options, OPTIONS);
  const comparison = readComparison(WHERE, posteriors, options, MAX_PARAMETERS);
  const {labels, truth} = comparison;
  const count = labels.length;
  const bounds = readBounds(comparison, options.bounds);
  const levels = toList(WHERE, 'levels', options.levels ?? [0.68, 0.95])
    .map((level, k) => checkLevel(WHERE, `levels[${k}]`, level))
    .sort((a, b) => b - a);
  const side = checkPanelSize(
    WHERE,
    'panelSize',
    options.panelSize ?? clamp(620 / count, [115, 150]),
  );
  const title = readText(WHERE, 'title', options.title);

  const specs = labels.map((label, i) => ({
    label,
    ...viewOf(comparison, i, bounds[i]),
    hasNeighbors: true,
  }));
  const xs = specs.map((spec) => makeAxis(spec, side, 'x'));
  const ys = specs.map((spec) => makeAxis(spec, side, 'y'));
  const height: Axis = {scale: (density) => side * (1 - density / 1.08), ticks: [], label: ''};
  const left = count > 1 ? leftMargin(ys.slice(1)) : RIGHT_MARGIN;
  const legend = placeLegend(legendOf(comparison), left, topMargin(title), count, side);
  const top = topMargin(title) + legend.height;

  const drawPanel = (i: number, j: number) => {
    const box = {left: left + i * side, top: top + j * side, width: side, height: side};
    const panel = new Panel(box, xs[i], i === j ? height : ys[j]);
    const marks =
      i === j
        ? diagonalMarks(panel, comparison, i, bounds)
        : jointMarks(panel, comparison, [i, j], bounds, levels);
    if (truth[i] !== null) marks.push(panel.rule('x', truth[i], REFERENCE));
    if (truth[j] !== null && i !== j) marks.push(panel.rule('y', truth[j], REFERENCE));
    const xLabels = j === count - 1 ? panel.xLabels() : '';
    return panel.frame(marks) + xLabels + (i === 0 ? panel.yLabels(left) : '');
  };
  const panels = labels.flatMap((_, j) => sequence(j + 1).map((i) => drawPanel(i, j)));
  const grid = count * side;
  return page(left + grid + RIGHT_MARGIN, top + grid + BOTTOM_MARGIN, title, [
    legend.markup,
    ...panels,
  ]);
}
