import {mean as meanOf, median} from 'd3-array';
import type {Data} from '../../core/data';
import {normalQuantile} from '../../core/math/special';
import {checkLevel, checkOptions, refuse} from '../../core/options';
import {checkAllNonNegative, checkObject, readColumns, readLabels} from '../input/data';
import {OutlierFilter, type OutlierOptions} from '../input/outliers';
import {isQuantiles, readQuantiles, type Bands, type QuantileInput} from '../input/quantiles';
import {clamp} from '../range';
import {element, type XY} from '../svg/element';
import {figure, FIGURE_OPTIONS, type Chart, type FigureOptions} from '../svg/figure';
import type {Entry} from '../svg/legend';
import {fill, PALETTE, REFERENCE, stroke} from '../svg/style';
import {percent} from '../text/numbers';

export interface PredictionPlotOptions extends FigureOptions, OutlierOptions {
  /** One per output. Default: y₁, y₂, ... */
  labels?: readonly string[];
  /** The probability inside each bar. Default: 0.683, which is ±1σ, or the outermost quantiles. */
  level?: number;
}

const WHERE = 'predictionPlot';

function readLike(name: string, data: Data, rows: number, outputs: number): number[][] {
  const columns = readColumns(WHERE, name, data, rows);
  if (columns.length === outputs) return columns;
  return refuse(WHERE, `the number of columns of ${name}`, String(outputs), columns.length);
}

function fromMoments(prediction: {mean: Data; std: Data}, level = 0.683): Bands[] {
  checkObject(WHERE, 'the prediction', prediction, ['mean', 'std']);
  const means = readColumns(WHERE, 'mean', prediction.mean);
  const stds = readLike('std', prediction.std, means[0].length, means.length);
  const z = normalQuantile((1 + checkLevel(WHERE, 'level', level)) / 2);
  return means.map((values, i) => {
    const std = checkAllNonNegative(WHERE, 'std', stds[i]);
    const [low, high] = [-z, z].map((reach) => values.map((at, n) => at + reach * std[n]));
    return {bands: [{label: percent(level), level, low, high}], middle: {label: 'Mean', values}};
  });
}

function chartOf(label: string, truth: number[], output: Bands, filter: OutlierFilter): Chart {
  const [{low, high, label: level}] = output.bands;
  const center = output.middle?.values ?? low.map((end, n) => (end + high[n]) / 2);
  const bars = truth.map((x, n) => [low[n], high[n]].map((y): XY => [x, y]));
  const covered = meanOf(truth, (x, n) => Number(low[n] <= x && x <= high[n])) as number;
  // Bars are shown whole, but a few that dwarf the rest must not squeeze the points.
  const longest = 1.5 * (median(high, (end, n) => end - low[n]) as number);
  const shortened = (ends: number[]) =>
    ends.map((end, n) => clamp(end, [center[n] - longest, center[n] + longest]));
  const range = filter.range([
    [`the true ${label}`, truth],
    [`the predicted ${label}`, center],
    [`the lower bound of ${label}`, shortened(low)],
    [`the upper bound of ${label}`, shortened(high)],
  ]);
  // Many points must be fainter and smaller for their crowding to show.
  const weight = clamp(Math.sqrt(100 / truth.length), [0.2, 1]);
  const barStyle = {...stroke(PALETTE[0], 0.9), 'stroke-opacity': 0.5 * weight};
  const points = output.middle ? truth.map((x, n): XY => [x, center[n]]) : [];
  return {
    x: {range, label: `True ${label}`},
    y: {range, label: `Predicted ${label}`},
    draw: (panel) => [
      element('g', barStyle, bars.map((bar) => panel.line(bar, {})).join('')),
      panel.dots(points, 0.8 + 1.2 * weight, fill(PALETTE[0], 0.5 + 0.5 * weight)),
      panel.diagonal(REFERENCE),
      panel.note(`${level} bars cover ${(100 * covered).toFixed(1)}%`),
    ],
  };
}

/**
 * Predictions with their error bars against the true values `y`, as SVG text: a panel for each
 * output, which also says what share of the bars reach the truth.
 *
 * @param prediction from `predict` or `predictQuantiles`, or any `{mean, std}` of shape `[N][D]` or
 *   `[N]`.
 */
export function predictionPlot(
  prediction: {mean: Data; std: Data} | QuantileInput,
  y: Data,
  options: PredictionPlotOptions = {},
): string {
  checkOptions(WHERE, options, [...FIGURE_OPTIONS, 'keepOutliers', 'labels', 'level']);
  const outputs = isQuantiles(prediction)
    ? readQuantiles(WHERE, prediction, options.level)
    : fromMoments(prediction, options.level);
  const truth = readLike('y', y, outputs[0].bands[0].low.length, outputs.length);
  const filter = new OutlierFilter(WHERE, options);
  const charts = readLabels(WHERE, options.labels, outputs.length, 'y').map((label, i) =>
    chartOf(label, truth[i], outputs[i], filter),
  );
  const side = charts.length > 1 ? 220 : 290;
  const [{middle, bands}] = outputs;
  const legend: Entry[] = [
    {label: `${bands[0].label} interval`, mark: 'line', style: stroke(PALETTE[0], 0.9)},
    {label: 'Equal to the truth', mark: 'line', style: REFERENCE},
  ];
  if (middle) legend.unshift({label: middle.label, mark: 'dot', style: fill(PALETTE[0], 1)});
  return figure(WHERE, options, {charts, legend, panel: [side, side]});
}
