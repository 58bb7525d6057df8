import {mean as meanOf, median} from 'd3-array';
import type {Data} from '../../core/data';
import {checkLevel, checkOptions, refuse} from '../../core/options';
import {normalQuantile} from '../../core/math/special';
import {figure, FIGURE_OPTIONS, type Chart, type FigureOptions} from '../svg/figure';
import {checkAllNonNegative, checkObject, readColumns, readLabels} from '../input/data';
import {percent} from '../text/numbers';
import {clamp, rangeOf} from '../range';
import {fill, PALETTE, REFERENCE, stroke} from '../svg/style';
import {element, type XY} from '../svg/element';

export interface PredictionPlotOptions extends FigureOptions {
  /** One per output. Default: y₁, y₂, ... */
  labels?: readonly string[];
  /** The Gaussian mass inside each error bar. Default: 0.683, which is ±1σ. */
  level?: number;
}

const WHERE = 'predictionPlot';

function chartOf(
  label: string,
  truth: number[],
  mean: number[],
  std: number[],
  level: number,
): Chart {
  const z = normalQuantile((1 + level) / 2);
  const bars = truth.map((x, n): XY[] => [-z, z].map((reach) => [x, mean[n] + reach * std[n]]));
  const covered = meanOf(bars, ([[x, low], [, high]]) => Number(low <= x && x <= high)) as number;
  // Bars are shown whole, but a few that dwarf the rest must not squeeze the points.
  const longest = 3 * (median(std) as number);
  const ends = mean.flatMap((at, n) => [-z, z].map((k) => at + k * Math.min(std[n], longest)));
  const range = rangeOf([...truth, ...ends]);
  // Many points must be fainter and smaller for their crowding to show.
  const weight = clamp(Math.sqrt(100 / truth.length), [0.2, 1]);
  const barStyle = {...stroke(PALETTE[0], 0.9), 'stroke-opacity': 0.5 * weight};
  return {
    x: {range, label: `True ${label}`},
    y: {range, label: `Predicted ${label}`},
    draw: (panel) => [
      element('g', barStyle, bars.map((bar) => panel.line(bar, {})).join('')),
      panel.dots(
        truth.map((x, n) => [x, mean[n]]),
        0.8 + 1.2 * weight,
        fill(PALETTE[0], 0.5 + 0.5 * weight),
      ),
      panel.diagonal(REFERENCE),
      panel.note(`${percent(level)} bars cover ${(100 * covered).toFixed(1)}%`),
    ],
  };
}

/**
 * Predictions with their error bars against the true values `y`, as SVG text: a panel for each
 * output, which also says what share of the bars reach the truth.
 *
 * @param prediction from `predict`, or any `{mean, std}` of shape `[N][D]` or `[N]`.
 */
export function predictionPlot(
  prediction: {mean: Data; std: Data},
  y: Data,
  options: PredictionPlotOptions = {},
): string {
  checkOptions(WHERE, options, [...FIGURE_OPTIONS, 'labels', 'level']);
  checkObject(WHERE, 'the prediction', prediction, ['mean', 'std']);
  const mean = readColumns(WHERE, 'mean', prediction.mean);
  const [std, truth] = Object.entries({std: prediction.std, y}).map(([name, data]) => {
    const columns = readColumns(WHERE, name, data, mean[0].length);
    if (columns.length === mean.length) return columns;
    return refuse(WHERE, `the number of columns of ${name}`, String(mean.length), columns.length);
  });
  const level = checkLevel(WHERE, 'level', options.level ?? 0.683);
  const charts = readLabels(WHERE, options.labels, mean.length, 'y').map((label, i) =>
    chartOf(label, truth[i], mean[i], checkAllNonNegative(WHERE, 'std', std[i]), level),
  );
  const side = charts.length > 1 ? 220 : 290;
  return figure(WHERE, options, {charts, legend: [], panel: [side, side]});
}
