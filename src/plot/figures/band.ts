import type {Data} from '../../core/data';
import {normalQuantile} from '../../core/math/special';
import {checkLevel, checkOptions, refuse} from '../../core/options';
import {checkAllNonNegative, checkLength, checkObject, readColumn, readText} from '../input/data';
import {OutlierFilter, type OutlierOptions} from '../input/outliers';
import {isQuantiles, readQuantiles, type Band, type QuantileInput} from '../input/quantiles';
import type {Attributes, XY} from '../svg/element';
import {figure, FIGURE_OPTIONS, type Chart, type FigureOptions} from '../svg/figure';
import type {Entry} from '../svg/legend';
import {fill, INK, PALETTE, REFERENCE, shade, stroke} from '../svg/style';
import {percent} from '../text/numbers';

export interface BandOptions extends FigureOptions, OutlierOptions {
  /** Points to draw, such as the training rows. */
  data?: {x: Data; y: Data};
  /** The true function at each `x`. */
  truth?: Data;
  /** The probability inside each band. Default: 0.95, or every pair of the quantiles. */
  level?: number;
  xLabel?: string;
  yLabel?: string;
}

type Moments = {mean: Data; aleatoricStd: Data; epistemicStd: Data};

/** What to draw of a prediction, from the back to the front. */
interface Fit {
  bands: (Omit<Band, 'level'> & {style: Attributes})[];
  middle?: {label: string; values: number[]};
}

const OPTIONS = [...FIGURE_OPTIONS, 'keepOutliers', 'data', 'truth', 'level', 'xLabel', 'yLabel'];
const MIDDLE = stroke('#004a77');
const DATA = fill(INK, 0.7);

function fromMoments(where: string, prediction: Moments, rows: number, level = 0.95): Fit {
  checkObject(where, 'the prediction', prediction, ['mean', 'aleatoricStd', 'epistemicStd']);
  const mean = readColumn(where, 'mean', prediction.mean, rows);
  const [aleatoric, epistemic] = (['aleatoricStd', 'epistemicStd'] as const).map((name) =>
    checkAllNonNegative(where, name, readColumn(where, name, prediction[name], rows)),
  );
  const z = normalQuantile((1 + checkLevel(where, 'level', level)) / 2);
  const band = (label: string, std: number[], style: Attributes) => {
    const [low, high] = [-z, z].map((reach) => mean.map((at, n) => at + reach * std[n]));
    return {label, low, high, style};
  };
  const total = aleatoric.map((std, n) => Math.hypot(std, epistemic[n]));
  const bands = [
    band(`Total (${percent(level)})`, total, {fill: '#e2e6ea'}),
    band('Aleatoric', aleatoric, {fill: '#a9cfe8'}),
    band('Epistemic', epistemic, fill(PALETTE[4], 0.5)),
  ];
  return {bands, middle: {label: 'Mean', values: mean}};
}

function fromQuantiles(where: string, input: QuantileInput, rows: number, level?: number): Fit {
  const outputs = readQuantiles(where, input, level);
  if (outputs.length > 1) refuse(where, 'the number of outputs', '1', outputs.length);
  const [{bands, middle}] = outputs;
  checkLength(where, 'quantiles', bands[0].low, rows);
  const styled = bands.map((band, k) => {
    return {...band, label: `${band.label} interval`, style: shade(k, bands.length)};
  });
  return {bands: styled, middle};
}

/** The panel of `bandPlot`, and its legend. */
export function bandChart(x: Data, prediction: Moments | QuantileInput, options: BandOptions) {
  const where = 'bandPlot';
  const xs = readColumn(where, 'x', x);
  const {bands, middle} = isQuantiles(prediction)
    ? fromQuantiles(where, prediction, xs.length, options.level)
    : fromMoments(where, prediction, xs.length, options.level);
  const {data, truth} = options;
  if (data !== undefined) checkObject(where, 'data', data, ['x', 'y']);
  const dataX = data ? readColumn(where, 'data.x', data.x) : [];
  const dataY = data ? readColumn(where, 'data.y', data.y, dataX.length) : [];
  const trueY = truth === undefined ? [] : readColumn(where, 'truth', truth, xs.length);

  const order = [...xs.keys()].sort((a, b) => xs[a] - xs[b]);
  const curve = (y: number[] = []) => (y.length > 0 ? order.map((n): XY => [xs[n], y[n]]) : []);
  const points = dataX.map((at, n): XY => [at, dataY[n]]);
  const filter = new OutlierFilter(where, options);
  const heights = {
    'data.y': dataY,
    truth: trueY,
    'the upper edge of the band': bands[0].high,
    'the lower edge of the band': bands[0].low,
  };
  const chart: Chart = {
    x: {
      range: filter.range(Object.entries({x: xs, 'data.x': dataX}), 0),
      label: readText(where, 'xLabel', options.xLabel, 'x'),
    },
    y: {
      range: filter.range(Object.entries(heights)),
      label: readText(where, 'yLabel', options.yLabel, 'y'),
    },
    draw: (panel) => [
      ...bands.map(({low, high, style}) => panel.between(curve(high), curve(low), style)),
      panel.dots(points, points.length > 300 ? 1 : 1.7, DATA),
      panel.line(curve(middle?.values), MIDDLE),
      panel.line(curve(trueY), REFERENCE),
    ],
  };
  const legend = bands.map(({label, style}): Entry => ({label, mark: 'area', style}));
  if (middle) legend.push({label: middle.label, mark: 'line', style: MIDDLE});
  if (truth !== undefined) legend.push({label: 'Truth', mark: 'line', style: REFERENCE});
  if (data) legend.push({label: 'Data', mark: 'dot', style: DATA});
  return {chart, legend};
}

/**
 * A fit of one output against one input, as SVG text. Moments give the mean, a band for each of the
 * aleatoric and epistemic parts, and one for their total, √(σₐ² + σₑ²). Quantiles give a band for
 * each pair of levels, and the median.
 *
 * @param x `[N]` or `[N][1]`, in any order.
 * @param prediction from `predict` or `predictQuantiles` at `x`.
 */
export function bandPlot(
  x: Data,
  prediction: {mean: Data; aleatoricStd: Data; epistemicStd: Data} | QuantileInput,
  options: BandOptions = {},
): string {
  checkOptions('bandPlot', options, OPTIONS);
  const {chart, legend} = bandChart(x, prediction, options);
  return figure('bandPlot', options, {charts: [chart], legend, panel: [560, 280]});
}
