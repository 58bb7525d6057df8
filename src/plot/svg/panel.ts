import {max} from 'd3-array';
import simplify from 'simplify-js';
import {clamp, type Range} from '../range';
import type {Axis} from './axis';
import {INK, LABEL_SIZE, TICK_SIZE} from './style';
import {element, pathThrough, type Attributes, type XY} from './element';
import {text, widthOf} from './text';

interface Box {
  left: number;
  top: number;
  width: number;
  height: number;
}

const TICK_LENGTH = 4;
const GAP = 5;
/** Vertices that bend a path by less than this many pixels are dropped, to keep files small. */
const TOLERANCE = 0.04;
/** Renderers fail on coordinates that lie absurdly far outside the panel. */
const DRAWABLE: Range = [-1e5, 1e5];
/** The room that tick labels and the axis label take under a panel. */
export const BOTTOM_MARGIN = 46;

/** The room that the widest of these axes takes to the left of a panel. */
export function leftMargin(axes: Axis[]): number {
  const ticks = axes.flatMap((axis) => axis.ticks);
  return (max(ticks, (tick) => widthOf(tick.text, TICK_SIZE)) ?? 0) + 2 * LABEL_SIZE + GAP;
}

/** A framed plotting area. Its marks take points in the units of its axes. */
export class Panel {
  constructor(
    readonly box: Box,
    readonly x: Axis,
    readonly y: Axis,
  ) {}

  private toPixels([x, y]: XY) {
    return {x: clamp(this.x.scale(x), DRAWABLE), y: clamp(this.y.scale(y), DRAWABLE)};
  }

  private trace(points: readonly XY[]): string {
    const pixels = points.map((point) => this.toPixels(point));
    return pathThrough(simplify(pixels, TOLERANCE).map(({x, y}) => [x, y]));
  }

  line(points: readonly XY[], style: Attributes): string {
    return element('path', {d: this.trace(points), ...style});
  }

  /** A line, or a dot where there is only one point to join. */
  curve(points: readonly XY[], style: Attributes): string {
    return points.length > 1
      ? this.line(points, style)
      : this.dots(points, 2.5, {fill: style.stroke});
  }

  /** The area between two lines that run the same way. */
  between(upper: readonly XY[], lower: readonly XY[], style: Attributes): string {
    return this.shape([[...upper, ...lower.toReversed()]], style);
  }

  /** Closed rings; one inside another is a hole. */
  shape(rings: readonly (readonly XY[])[], style: Attributes): string {
    const d = rings.map((ring) => `${this.trace(ring)}Z`).join('');
    return element('path', {d, 'fill-rule': 'evenodd', ...style});
  }

  dots(points: readonly XY[], radius: number, style: Attributes): string {
    const dot = (point: XY) => {
      const {x, y} = this.toPixels(point);
      return element('circle', {cx: x, cy: y, r: radius});
    };
    return element('g', style, points.map(dot).join(''));
  }

  /** A line across the whole panel, at a value of one axis. */
  rule(axis: 'x' | 'y', value: number, style: Attributes): string {
    const at = this[axis].scale(value);
    const [x1, x2] = axis === 'x' ? [at, at] : [0, this.box.width];
    const [y1, y2] = axis === 'y' ? [at, at] : [0, this.box.height];
    return element('line', {x1, y1, x2, y2, ...style});
  }

  /** The line y = x, for axes with the same range. */
  diagonal(style: Attributes): string {
    return element('line', {x1: 0, y1: this.box.height, x2: this.box.width, y2: 0, ...style});
  }

  /** A remark in the top left corner. */
  note(remark: string): string {
    return text(remark, {x: 9, y: 20, size: TICK_SIZE, anchor: 'start', room: this.box.width - 18});
  }

  /** The marks, clipped, under a frame with inward ticks. */
  frame(marks: string[]): string {
    const {left, top, width, height} = this.box;
    const tick = (x: number, y: number, dx: number, dy: number) =>
      pathThrough([
        [left + x, top + y],
        [left + x + dx * TICK_LENGTH, top + y + dy * TICK_LENGTH],
      ]);
    const xs = this.x.ticks.map(({value}) => this.x.scale(value));
    const ys = this.y.ticks.map(({value}) => this.y.scale(value));
    const ticks = [
      ...xs.flatMap((x) => [tick(x, height, 0, -1), tick(x, 0, 0, 1)]),
      ...ys.flatMap((y) => [tick(0, y, 1, 0), tick(width, y, -1, 0)]),
    ];
    const box = {x: left, y: top, width, height};
    const outline = element('rect', box) + element('path', {d: ticks.join('')});
    // A nested svg clips without an id, so several figures can share a page.
    return (
      element('svg', {...box, overflow: 'hidden'}, marks.join('')) +
      element('g', {stroke: INK, 'stroke-width': 0.9}, outline)
    );
  }

  xLabels(): string {
    const {left, top, width, height} = this.box;
    const y = top + height + TICK_SIZE + GAP - 1;
    const ticks = this.x.ticks.map((tick) =>
      text(tick.text, {x: left + this.x.scale(tick.value), y, size: TICK_SIZE}),
    );
    const place = {x: left + width / 2, y: y + LABEL_SIZE + 6, size: LABEL_SIZE, room: width - 4};
    return ticks.join('') + text(this.x.label, place);
  }

  /** @param margin from `leftMargin`, so that the labels of stacked panels line up. */
  yLabels(margin: number): string {
    const {left, top, height} = this.box;
    const ticks = this.y.ticks.map((tick) => {
      const y = top + this.y.scale(tick.value) + 0.35 * TICK_SIZE;
      return text(tick.text, {x: left - GAP, y, size: TICK_SIZE, anchor: 'end'});
    });
    const place = {x: left - margin + LABEL_SIZE + 4, y: top + height / 2, room: height - 4};
    return ticks.join('') + text(this.y.label, {...place, size: LABEL_SIZE, vertical: true});
  }
}
