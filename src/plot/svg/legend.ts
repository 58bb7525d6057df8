import {TICK_SIZE} from './style';
import {element, type Attributes} from './element';
import {text, widthOf} from './text';

export interface Entry {
  label: string;
  mark: 'line' | 'area' | 'dot';
  style: Attributes;
}

export const LEGEND_ROW = 19;
const SIZE = TICK_SIZE + 1;
const SWATCH = 22;
const INDENT = SWATCH + 6;
const SPACING = 16;

export const entryWidth = (entry: Entry) => INDENT + widthOf(entry.label, SIZE);

/** One entry, with its top left corner at (x, top). */
export function drawEntry(entry: Entry, x: number, top: number, room: number): string {
  const y = top + LEGEND_ROW / 2;
  const swatches = {
    line: element('line', {x1: x, y1: y, x2: x + SWATCH, y2: y, ...entry.style}),
    area: element('rect', {x, y: y - 5.5, width: SWATCH, height: 11, ...entry.style}),
    dot: element('circle', {cx: x + SWATCH / 2, cy: y, r: 2.2, ...entry.style}),
  };
  const place = {x: x + INDENT, y: y + 0.35 * SIZE, size: SIZE, room: room - INDENT};
  return swatches[entry.mark] + text(entry.label, {...place, anchor: 'start'});
}

/** Entries from left to right, wrapped to `width`. It goes above the panels, clear of the data. */
export function flowLegend(entries: Entry[], left: number, top: number, width: number) {
  let [x, rows] = [Infinity, 0];
  const drawn = entries.map((entry) => {
    if (x + entryWidth(entry) > width) [x, rows] = [0, rows + 1];
    const markup = drawEntry(entry, left + x, top + (rows - 1) * LEGEND_ROW, width);
    x += entryWidth(entry) + SPACING;
    return markup;
  });
  return {markup: drawn.join(''), height: rows && rows * LEGEND_ROW + 5};
}
