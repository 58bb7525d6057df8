import {idOf, type Run} from '../plan';
import type {Outcome, Results} from '../results';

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
  if (runs[idOf(run)]) return runs[idOf(run)];
  throw new Error(`The results lack the run ${idOf(run)}.`);
}
