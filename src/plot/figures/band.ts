import type {Data} from '../../core/data';
import {checkLevel, checkOptions} from '../../core/options';
import {normalQuantile} from '../../core/math/special';
import {figure, FIGURE_OPTIONS, type Chart, type FigureOptions} from '../svg/figure';
import {checkAllNonNegative, checkObject, readColumn, readText} from '../input/data';
import type {Entry} from '../svg/legend';
import {percent} from '../text/numbers';
import {rangeOf} from '../range';
import {fill, INK, PALETTE, REFERENCE, stroke} from '../svg/style';
import type {XY} from '../svg/element';

export interface BandOptions extends FigureOptions {
  /** Points to draw, such as the training rows. */
  data?: {x: Data; y: Data};
  /** The true function at each `x`. */
  truth?: Data;
  /** The Gaussian mass inside each band. Default: 0.95. */
  level?: number;
  xLabel?: string;
  yLabel?: string;
}

const WHERE = 'bandPlot';
const OPTIONS = [...FIGURE_OPTIONS, 'data', 'truth', 'level', 'xLabel', 'yLabel'];

const TOTAL = {fill: '#e2e6ea'};
const ALEATORIC = {fill: '#a9cfe8'};
const EPISTEMIC = fill(PALETTE[4], 0.5);
const MEAN = stroke('#004a77');
const DATA = fill(INK, 0.7);

function readPoints(data: BandOptions['data']): XY[] {
  if (data === undefined) return [];
  checkObject(WHERE, 'data', data, ['x', 'y']);
  const x = readColumn(WHERE, 'data.x', data.x);
  return readColumn(WHERE, 'data.y', data.y, x.length).map((y, n) => [x[n], y]);
}

/**
 * A fit of one output against one input, as SVG text: the mean, a band for each of the aleatoric
 * and epistemic parts, and one for their total, √(σₐ² + σₑ²).
 *
 * @param x `[N]` or `[N][1]`, in any order.
 * @param prediction from `predict` at `x`.
 */
export function bandPlot(
  x: Data,
  prediction: {mean: Data; aleatoricStd: Data; epistemicStd: Data},
  options: BandOptions = {},
): string {
  checkOptions(WHERE, options, OPTIONS);
  checkObject(WHERE, 'the prediction', prediction, ['mean', 'aleatoricStd', 'epistemicStd']);
  const xs = readColumn(WHERE, 'x', x);
  const mean = readColumn(WHERE, 'mean', prediction.mean, xs.length);
  const [aleatoric, epistemic] = (['aleatoricStd', 'epistemicStd'] as const).map((name) =>
    checkAllNonNegative(WHERE, name, readColumn(WHERE, name, prediction[name], xs.length)),
  );
  const level = checkLevel(WHERE, 'level', options.level ?? 0.95);
  const z = normalQuantile((1 + level) / 2);
  const order = [...xs.keys()].sort((a, b) => xs[a] - xs[b]);
  const curve = (y: (n: number) => number) => order.map((n): XY => [xs[n], y(n)]);
  const band = (std: number[]) => [
    ...curve((n) => mean[n] + z * std[n]),
    ...curve((n) => mean[n] - z * std[n]).reverse(),
  ];
  const total = band(aleatoric.map((std, n) => Math.hypot(std, epistemic[n])));
  const points = readPoints(options.data);
  const known =
    options.truth === undefined ? [] : readColumn(WHERE, 'truth', options.truth, xs.length);
  const truth = known.length > 0 ? curve((n) => known[n]) : [];

  const all = [...total, ...points, ...truth];
  const chart: Chart = {
    x: {
      range: rangeOf(
        all.map(([at]) => at),
        0,
      ),
      label: readText(WHERE, 'xLabel', options.xLabel, 'x'),
    },
    y: {
      range: rangeOf(all.map(([, at]) => at)),
      label: readText(WHERE, 'yLabel', options.yLabel, 'y'),
    },
    draw: (panel) => [
      panel.shape([total], TOTAL),
      panel.shape([band(aleatoric)], ALEATORIC),
      panel.shape([band(epistemic)], EPISTEMIC),
      panel.dots(points, points.length > 300 ? 1 : 1.7, DATA),
      panel.line(
        curve((n) => mean[n]),
        MEAN,
      ),
      panel.line(truth, REFERENCE),
    ],
  };
  const legend: Entry[] = [
    {label: `Total (${percent(level)})`, mark: 'area', style: TOTAL},
    {label: 'Aleatoric', mark: 'area', style: ALEATORIC},
    {label: 'Epistemic', mark: 'area', style: EPISTEMIC},
    {label: 'Mean', mark: 'line', style: MEAN},
  ];
  if (truth.length > 0) legend.push({label: 'Truth', mark: 'line', style: REFERENCE});
  if (points.length > 0) legend.push({label: 'Data', mark: 'dot', style: DATA});
  return figure(WHERE, options, {charts: [chart], legend, panel: [560, 280]});
}
