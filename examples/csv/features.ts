// From columns to the rows of numbers that a network reads.
import {median} from 'd3-array';
import type {Column} from './columns';

/** One 0-or-1 feature for each category. "Missing" is a category of its own. */
function oneHot(name: string, texts: string[]) {
  const categories = [...new Set(texts)].sort();
  const missing = texts.filter((text) => !text).length;
  const gaps = missing > 0 ? `, one of them for its ${missing} missing values` : '';
  return {
    features: categories.map((category) => texts.map((text) => Number(text === category))),
    note: `${name} is text, and is one-hot encoded as ${categories.length} inputs${gaps}.`,
  };
}

/** Fills each gap with the training rows' median, and adds a feature that marks the gaps. */
function impute(name: string, numbers: number[], trainingRows: number[]) {
  const missing = numbers.filter(isNaN).length;
  if (missing === 0) return {features: [numbers]};
  const fill = median(trainingRows, (row) => numbers[row]) ?? 0;
  return {
    features: [numbers.map((v) => (isNaN(v) ? fill : v)), numbers.map((v) => Number(isNaN(v)))],
    note:
      `${name} has ${missing} missing values. They are imputed with the median, ` +
      `${Number(fill.toPrecision(6))}, and marked by an indicator.`,
  };
}

export function encode(columns: Column[], trainingRows: number[]) {
  const encoded = columns.map((c) =>
    'texts' in c ? oneHot(c.name, c.texts) : impute(c.name, c.numbers, trainingRows),
  );
  const features = encoded.flatMap(({features}) => features);
  return {
    x: features[0].map((_, row) => features.map((feature) => feature[row])),
    notes: encoded.flatMap(({note}) => note ?? []),
  };
}
