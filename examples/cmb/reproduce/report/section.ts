// What the tables and the figures share.
import {drops} from '../../networks/options';
import {darkEnergy, physicalGaussian} from '../../sky/cosmology';
import {cell, nameOf, type Run} from '../plan';
import {outcomeOf, type Results} from '../results';

/** A part of the report, before it is HTML or Markdown. */
export interface Section {
  title: string;
  caption: string;
  /** The first row is the header. */
  table?: string[][];
  /** SVG text, by file name. */
  figures?: [string, string][];
}

export function knobOf({method, knob}: Run): string {
  if (drops(method)) return `${Number((100 * knob).toPrecision(6))}%`;
  return knob === 0 ? '0' : knob.toExponential();
}

/** The networks of the paper's Table V and then of its Table VII. */
export const BEST_FOUR = [
  cell('alexnet', 'flipout'),
  ...(['flipout', 'reparam', 'dropout'] as const).map((method) => cell('vgg', method)),
];
export const BEST_SIX = [...BEST_FOUR, cell('alexnet', 'dropout'), cell('alexnet', 'reparam')];

export const DERIVED = [{label: 'Ω_{Λ}', value: darkEnergy}];

/** For the one map whose posteriors the paper shows. */
export const posteriorOf = (results: Results, run: Run) => ({
  label: nameOf(run),
  ...physicalGaussian(outcomeOf(results, run).example),
});
