// From rows of text to columns of numbers or of categories, with a note on all that is done to them.
import {decimalMark, readCells, stop, toNumber, type Row} from './cells';

export interface Flags {
  target?: string;
  ignore?: string[];
  missing?: string[];
  header?: string;
  decimal?: string;
}

/** A missing number is NaN, and a missing category is ''. */
export type Column = {name: string; numbers: number[]} | {name: string; texts: string[]};

const MISSING = /^(#?n\/?a|nan|null|none|[-–?.]|)$/i;
/** A text column with more values than this holds names, dates or notes, not categories. */
const MAX_CATEGORIES = 50;

/** So that 'Male', 'MALE' and 'male.' are one category, or name one column. */
const fold = (text: string) => text.normalize('NFKC').toLowerCase().replace(/\.$/, '');

/** The smallest or largest value, if it stands apart from the rest as a code for "missing" does. */
function likelyCode(numbers: number[]): number | undefined {
  const distinct = [...new Set(numbers.filter(isFinite))].sort((a, b) => a - b);
  if (distinct.length < 10) return undefined;
  return [distinct, distinct.toReversed()].find(([code, next, ...rest]) => {
    const isNines = /^-?99+(\.9+)?$/.test(String(code));
    const repeats = Number.isInteger(code) && numbers.indexOf(code) !== numbers.lastIndexOf(code);
    const isFar = Math.abs(code - next) > Math.abs(next - rest[rest.length - 1]);
    return (isNines || repeats) && (isFar || (code < 0 && next >= 0));
  })?.[0];
}

function codeWarnings(columns: Column[]): string[] {
  const places = new Map<number, string[]>();
  for (const column of columns) {
    const code = 'numbers' in column ? likelyCode(column.numbers) : undefined;
    if (code !== undefined) places.set(code, [...(places.get(code) ?? []), column.name]);
  }
  return [...places].map(
    ([code, names]) =>
      `${code} looks like a code for a missing value in ${names.join(', ')}, but it is being read ` +
      `as a number. If it is a code, the results are wrong: run again with --missing ${code}.`,
  );
}

/** A column in which most cells are numbers is numeric, and any other text in it is a fault. */
function readColumn(name: string, rows: Row[], index: number, mark: string, codes: string[]) {
  const codeValues = codes.map((code) =>
    isNaN(Number(code)) ? toNumber(code, mark) : Number(code),
  );
  const isMissing = (cell: string) =>
    MISSING.test(cell) ||
    codes.includes(cell) ||
    codeValues.some((v) => v === toNumber(cell, mark));
  const texts = rows.map(({cells}) => (isMissing(cells[index]) ? '' : cells[index]));
  const numbers = texts.map((text) => toNumber(text, mark));
  const present = texts.filter(Boolean).length;
  const isNumeric = numbers.filter(isFinite).length >= present / 2;
  const bad = texts.findIndex((text, n) => text && !isFinite(Math.fround(numbers[n])));
  const fault =
    isNumeric && bad >= 0
      ? `Row ${rows[bad].line}, ${name}: '${texts[bad].slice(0, 40)}' is not a usable number. ` +
        `Mend it, name it with --missing, or pass --ignore ${index + 1}.`
      : undefined;
  const column: Column = isNumeric ? {name, numbers} : {name, texts: texts.map(fold)};
  return {index, column, present, fault};
}

/** Why a column cannot be an input, if it cannot. */
function reasonToLeaveOut(column: Column, present: number): string | undefined {
  if (!column.name) return 'it has no name';
  if (present === 0) return 'it is empty';
  if ('numbers' in column) return undefined;
  const {size} = new Set(column.texts);
  if (size === 1) return 'it never varies';
  const areTooMany = size > Math.min(MAX_CATEGORIES, Math.max(12, present / 10));
  return areTooMany ? `its ${size} different texts are too many to be categories` : undefined;
}

export function readColumns(path: string, flags: Flags = {}) {
  const {names, rows, delimiter} = readCells(path, flags.header);
  const find = (column: string) => {
    const alike = [...names.keys()].filter((i) => fold(names[i]) === fold(column));
    const matches = alike.length > 1 ? alike.filter((i) => names[i] === column.normalize()) : alike;
    if (matches.length > 1) stop(`Several columns are named '${column}'. Give its number.`);
    const index = matches[0] ?? Number(column) - 1;
    return index in names ? index : stop(`No column '${column}' among: ${names.join(', ')}.`);
  };
  const chosen = flags.target === undefined ? undefined : find(flags.target);
  const ignored = (flags.ignore ?? []).map(find);
  const wanted = [...names.keys()].filter((i) => i === chosen || !ignored.includes(i));
  const cells = rows.flatMap((row) => wanted.map((i) => row.cells[i]));
  const mark = flags.decimal ?? decimalMark(cells, delimiter);
  const all = wanted.map((i) => readColumn(names[i], rows, i, mark, flags.missing ?? []));

  const target = all.findLast(({index, column, present}) =>
    chosen === undefined ? column.name && present > 0 : index === chosen,
  );
  if (!target || rows.length === 0) stop(`${path} has no rows of data.`);
  if (!('numbers' in target.column)) {
    const numeric = all.filter(
      ({column, present}) => 'numbers' in column && column.name && present,
    );
    const choices = numeric.map(({column}) => column.name).join(', ') || 'no column';
    stop(`The target, ${target.column.name}, holds text. Pass --target with one of: ${choices}.`);
  }

  const notes: string[] = [];
  const inputs = all.filter((candidate) => {
    if (candidate === target) return false;
    const {index, column, present} = candidate;
    const reason = reasonToLeaveOut(column, present);
    const label = column.name || `Column ${index + 1}`;
    if (reason && (column.name || present > 0)) notes.push(`${label} is left out: ${reason}.`);
    return !reason;
  });
  const faults = [...inputs, target].flatMap(({fault}) => fault ?? []);
  if (faults.length > 0) stop(faults.join('\n'));
  if (inputs.length === 0) {
    stop(['No input columns are left beside the target.', ...notes].join('\n'));
  }

  const columns = inputs.map(({column}) => column);
  const warnings = codeWarnings([...columns, target.column]);
  return {
    lines: rows.map(({line}) => line),
    inputs: columns,
    target: target.column,
    notes,
    warnings,
  };
}
