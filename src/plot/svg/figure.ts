import {numberCheck} from '../../core/options';
import type {WarningOptions} from '../../core/warnings';
import {makeAxis, type AxisSpec} from './axis';
import {readText} from '../input/data';
import {runsOf} from '../text/label';
import {flowLegend, type Entry} from './legend';
import {BOTTOM_MARGIN, leftMargin, Panel} from './panel';
import {FONT, TITLE_SIZE} from './style';
import {element, escapeXml} from './element';
import {text} from './text';

export interface FigureOptions extends WarningOptions {
  /** Drawn above the figure. */
  title?: string;
  /** Of the whole figure, in pixels. By default it follows from the number of panels. */
  width?: number;
  height?: number;
}

export const FIGURE_OPTIONS = ['title', 'width', 'height', 'onWarning'];
export const RIGHT_MARGIN = 16;

/** One panel of a figure. */
export interface Chart {
  x: AxisSpec;
  y: AxisSpec;
  draw(panel: Panel): string[];
}

interface Layout {
  charts: Chart[];
  legend: Entry[];
  /** A panel's width and height, unless the options fix the figure's. */
  panel: [number, number];
}

const MIN_PANEL_SIZE = 60;
const MAX_PANELS = 100;
const checkPanels = numberCheck(`at most ${MAX_PANELS}`, (count) => count <= MAX_PANELS);

/** The room above the legend and the panels. */
export const topMargin = (title: string) => (title ? 2 * TITLE_SIZE + 2 : 10);

/** A standalone SVG document on white. */
export function page(width: number, height: number, title: string, content: string[]): string {
  const [w, h] = [Math.ceil(width), Math.ceil(height)];
  const name = runsOf(title).map((run) => run.text);
  const parts = [
    title && element('title', {}, escapeXml(name.join(''))),
    element('rect', {width: w, height: h, fill: '#ffffff'}),
    text(title, {x: w / 2, y: TITLE_SIZE + 6, size: TITLE_SIZE, room: w - RIGHT_MARGIN}),
    ...content,
  ];
  const size = {width: w, height: h, viewBox: `0 0 ${w} ${h}`};
  const style = {'font-family': FONT, fill: 'none', 'stroke-linejoin': 'round'};
  const root = {xmlns: 'http://www.w3.org/2000/svg', role: 'img', ...size, ...style};
  return `${element('svg', root, `\n${parts.filter(Boolean).join('\n')}\n`)}\n`;
}

/** A panel's share of the figure's size along one direction. */
function share(where: string, name: string, size: number, margins: number, count: number): number {
  const least = Math.ceil(margins + count * MIN_PANEL_SIZE);
  const check = numberCheck(`from ${least} to 20000 pixels`, (v) => v >= least && v <= 20000);
  return (check(where, name, size) - margins) / count;
}

/** Lays charts out in a grid, each with its own axes, under one legend. */
export function figure(where: string, options: FigureOptions, layout: Layout): string {
  const {charts} = layout;
  const title = readText(where, 'title', options.title);
  checkPanels(where, 'the number of panels', charts.length);
  const columns = charts.length <= 3 ? charts.length : Math.ceil(Math.sqrt(charts.length));
  const rows = Math.ceil(charts.length / columns);

  let [width, height] = layout.panel;
  // The margin depends on the ticks, they on the height, and that on how the legend wraps.
  const margin = leftMargin(
    charts.map((chart) => makeAxis(chart.y, options.height ?? height, 'y')),
  );
  const across = margin + RIGHT_MARGIN;
  if (options.width !== undefined) {
    width = share(where, 'width', options.width, columns * across, columns);
  }
  const fullWidth = options.width ?? columns * (width + across);
  const legend = flowLegend(layout.legend, margin, topMargin(title), fullWidth - across);
  const top = topMargin(title) + legend.height;
  const down = BOTTOM_MARGIN + 6;
  if (options.height !== undefined) {
    height = share(where, 'height', options.height, top + rows * down - 6, rows);
  }

  const panels = charts.map((chart, i) => {
    const left = margin + (i % columns) * (width + across);
    const box = {left, top: top + Math.floor(i / columns) * (height + down), width, height};
    const panel = new Panel(box, makeAxis(chart.x, width, 'x'), makeAxis(chart.y, height, 'y'));
    return (
      panel.frame(chart.draw(panel)) +
      panel.xLabels() +
      panel.yLabels(Math.min(margin, leftMargin([panel.y])))
    );
  });
  const fullHeight = options.height ?? top + rows * (height + down) - 6;
  return page(fullWidth, fullHeight, title, [legend.markup, ...panels]);
}
