import {sum} from 'd3-array';
import {runsOf, type Run} from '../text/label';
import {INK} from './style';
import {element, escapeXml} from './element';

const SCRIPT_SCALE = 0.72;
/** In font sizes, downwards. */
const BASELINES = {'': 0, _: 0.24, '^': -0.38};

/** In font sizes. Without a DOM there is nothing to measure with, so this follows Helvetica. */
function advance(character: string): number {
  if (/[ .,:;()[\]fijlrtI/|-]/.test(character)) return 0.3;
  if (/[mwMW%\u2e80-\u{10ffff}]/u.test(character)) return 0.95;
  return /\p{Lu}/u.test(character) ? 0.7 : 0.56;
}

export function widthOf(label: string, size: number): number {
  const width = ({text, script}: Run) => sum(text, advance) * (script ? SCRIPT_SCALE : 1);
  return size * sum(runsOf(label), width);
}

interface Placement {
  x: number;
  /** Of the baseline. */
  y: number;
  size: number;
  anchor?: 'start' | 'middle' | 'end';
  /** Reads upwards. */
  vertical?: boolean;
  /** The label shrinks to fit this many pixels. */
  room?: number;
}

export function text(label: string, placement: Placement): string {
  const {x, y, anchor = 'middle', vertical, room = Infinity} = placement;
  if (label === '') return '';
  const size = Math.min(placement.size, room / widthOf(label, 1));
  // Firefox has no baseline-shift, so each run steps from the one before it.
  let baseline = 0;
  const spans = runsOf(label).map((run) => {
    const dy = size * (BASELINES[run.script] - baseline);
    baseline = BASELINES[run.script];
    if (!run.script && dy === 0) return escapeXml(run.text);
    const fontSize = run.script ? size * SCRIPT_SCALE : undefined;
    return element('tspan', {dy, 'font-size': fontSize}, escapeXml(run.text));
  });
  const position = vertical ? {transform: 'rotate(-90)', x: -y, y: x} : {x, y};
  const style = {'font-size': size, 'text-anchor': anchor, fill: INK, 'xml:space': 'preserve'};
  return element('text', {...position, ...style}, spans.join(''));
}
