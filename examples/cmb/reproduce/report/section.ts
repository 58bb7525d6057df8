import {idOf, type Run} from '../plan';
import {isScored, type Outcome, type Results} from '../results';

/** A part of the report, before it is HTML or Markdown. */
export interface Section {
  title: string;
  /** Paragraphs. Empty ones are left out. */
  text: string | string[];
  /** The first row is the header. */
  table?: string[][];
  /** SVG text, by file name. */
  figures?: Record<string, string>;
}

export function outcomeOf({runs}: Results, run: Run): Outcome {
  const outcome = runs[idOf(run)];
  if (isScored(outcome)) return outcome;
  throw new Error(`The results lack the run ${idOf(run)}.`);
}
