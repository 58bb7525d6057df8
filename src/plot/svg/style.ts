import {refuse} from '../../core/options';
import type {Attributes} from './element';

export const FONT = 'Helvetica, Arial, sans-serif';
export const TICK_SIZE = 12;
export const LABEL_SIZE = 14;
export const TITLE_SIZE = 15;
export const INK = '#1a1a1a';

/** Okabe and Ito's palette, which colour-blind readers can tell apart. */
export const PALETTE = [
  '#0072b2',
  '#d55e00',
  '#009e73',
  '#cc79a7',
  '#e69f00',
  '#56b4e9',
  '#555555',
];

/** True values and other lines to compare with. */
export const REFERENCE: Attributes = {stroke: INK, 'stroke-width': 0.9, 'stroke-dasharray': '4 3'};

export const stroke = (color: string, width = 1.7): Attributes => ({
  stroke: color,
  'stroke-width': width,
});

export const fill = (color: string, opacity: number): Attributes => ({
  fill: color,
  'fill-opacity': opacity,
});

export const HISTOGRAM = {...fill(PALETTE[0], 0.1), ...stroke(PALETTE[0])};

/** Band `index` of `count` nested ones: opaque, so that it matches its legend, and darker inwards. */
export function shade(index: number, count: number): Attributes {
  return {fill: `hsl(203, 58%, ${Math.round(91 - (25 * (index + 1)) / (count + 1))}%)`};
}

/** The user's colour, or the palette's `index`th. */
export function readColor(where: string, color: unknown, index: number): string {
  if (color === undefined) return PALETTE[index % PALETTE.length];
  // A url() would make the figure fetch something when it is opened.
  if (typeof color === 'string' && !/url\(|\\/i.test(color)) return color;
  return refuse(where, 'color', 'a CSS colour', color);
}
