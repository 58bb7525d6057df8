import {readFileSync, statSync} from 'node:fs';
import {parseArgs} from 'node:util';
import {legacyHookDecode} from '@exodus/bytes/encoding-lite.js';
import * as tf from '@tensorflow/tfjs';
import Papa from 'papaparse';
import * as bayes from 'tfjs-bayes';
import {progressBar, useFastestBackend} from 'tfjs-bayes/node';

const USAGE = `Regression with calibrated error bars. Rows whose target is empty are predicted.

npx tsx examples/regression-csv.ts FILE.csv [options]
  --target COLUMN    the column to predict, by name or by number from 1 (default: the last)
  --ignore COLUMN    a column to leave out; may be repeated
  --header yes|no    whether the first row holds names (default: yes if it holds no numbers)
  --decimal .|,      the decimal mark (default: the one that fits every number)
  --seed INTEGER     (default: 0)`;

const MAX_MEGABYTES = 20;
const MIN_ROWS = 40;
const STEPS = 1000;
const RATE = 0.05;
const BATCH_SIZE = 128;

type Flags = {target?: string; ignore?: string[]; header?: string; decimal?: string};
type Example = {line: number; x: number[]; y: number};
type Row = {line: number; cells: string[]};

function stop(message: string): never {
  throw new Error(message);
}

/** The value of a cell, or NaN. Thousands may be set off by spaces or by the other mark. */
function toNumber(cell: string, mark: string): number {
  const digits = `(\\d*|[1-9]\\d{0,2}([${mark === '.' ? ',' : '.'}\\s'’]\\d{3})+)`;
  if (!new RegExp(`^[-+−]?${digits}([${mark}]\\d*)?(e[-+]?\\d+)?$`, 'i').test(cell)) return NaN;
  const plain = cell.replace('−', '-').replace(new RegExp(`[^-\\de${mark}]`, 'gi'), '');
  return parseFloat(plain.replace(mark, '.'));
}

function readRows(path: string): {rows: Row[]; delimiter: string} {
  if (statSync(path).size > MAX_MEGABYTES * 1e6) stop(`${path} is over ${MAX_MEGABYTES} MB.`);
  const text = legacyHookDecode(readFileSync(path)).replace(/\r\n?/g, '\n');
  if (text.includes('\0')) stop(`${path} is not CSV text. Save it as "CSV UTF-8".`);
  // Commas come last, since beside any other delimiter they belong to the numbers.
  const lastLine = (text.trimEnd().split('\n').at(-1) ?? '').replace(/"[^"]*"/g, '');
  const delimiter = [';', '\t', '|'].find((mark) => lastLine.includes(mark)) ?? ',';
  const {data, errors} = Papa.parse<string[]>(text, {delimiter});
  if (errors.length > 0) stop(`Row ${(errors[0].row ?? 0) + 1}: ${errors[0].message}.`);
  const all = data.map((cells, i) => ({line: i + 1, cells: cells.map((cell) => cell.trim())}));
  const filled = ({cells}: Row) => cells.filter(Boolean).length;
  // Lone cells above the table are titles.
  const start = all.findIndex((row) => filled(row) > 1);
  if (start < 0) stop(`${path} needs two or more columns, set off by commas, semicolons or tabs.`);
  return {rows: all.slice(start).filter(filled), delimiter};
}

function hasHeader({line, cells}: Row, flag?: string): boolean {
  if (flag) return flag === 'yes';
  const names = cells.filter(Boolean);
  const numbers = names.filter((cell) => [...'.,'].some((mark) => isFinite(toNumber(cell, mark))));
  const countsColumns = names.every((cell, i) => cell === String(i));
  if (numbers.length === 0) return true;
  if (numbers.length === names.length && !countsColumns) return false;
  return stop(`Row ${line} could hold names or data. Pass --header yes or --header no.`);
}

/** The mark under which most cells are numbers. 1,234 alone could be read both ways. */
function decimalMark(cells: string[], delimiter: string): string {
  const marked = [...new Set(cells.filter((cell) => /[.,]/.test(cell)))];
  if (delimiter === ',' && !marked.some((cell) => cell.includes(','))) return '.';
  const [points, commas] = [...'.,'].map((mark) =>
    marked.filter((c) => isFinite(toNumber(c, mark))),
  );
  if (points.length > 0 && points.length === commas.length) {
    stop(
      `The decimal mark is unclear from values like '${points[0]}'. Pass --decimal . or --decimal ,`,
    );
  }
  return commas.length > points.length ? ',' : '.';
}

/** Inputs and target for each row. An empty target is NaN. */
export function readCsv(path: string, flags: Flags = {}) {
  const {rows, delimiter} = readRows(path);
  const header = hasHeader(rows[0], flags.header) ? rows.shift()?.cells : undefined;
  const names = header ?? rows[0].cells.map((_, i) => `column ${i + 1}`);
  const find = (column: string) => {
    const matches = [...names.keys()].filter((i) => names[i].normalize() === column.normalize());
    if (matches.length > 1) stop(`Several columns are named '${column}'. Give its number.`);
    const index = matches[0] ?? Number(column) - 1;
    return index in names ? index : stop(`No column '${column}' among: ${names.join(', ')}.`);
  };
  const ignored = (flags.ignore ?? []).map(find);
  // A column without a name is a row index or a note in the margin.
  const used = [...names.keys()].filter(
    (i) => !ignored.includes(i) && names[i] && (header || rows.some(({cells}) => cells[i])),
  );
  const target = flags.target === undefined ? used[used.length - 1] : find(flags.target);
  const inputs = used.filter((i) => i !== target);
  if (inputs.length === 0) stop('No input columns are left beside the target.');
  const values = rows.flatMap(({cells}) => [...inputs, target].map((i) => cells[i] ?? ''));
  const mark = flags.decimal ?? decimalMark(values, delimiter);
  const examples = rows.map(({line, cells}) => {
    if (cells.slice(names.length).some(Boolean) || cells.length <= Math.max(target, ...inputs)) {
      stop(`Row ${line} has ${cells.length} cells, but the first row has ${names.length}.`);
    }
    const read = (i: number) => {
      const value = toNumber(cells[i], mark);
      if (isFinite(Math.fround(value)) || (i === target && !cells[i])) return value;
      const found = cells[i] ? `'${cells[i].slice(0, 40)}' is not a usable number` : 'it is empty';
      const ignore = i === target && flags.target ? 'another --target' : `--ignore ${i + 1}`;
      return stop(`Row ${line}, ${names[i]}: ${found}. Mend or delete the row, or pass ${ignore}.`);
    };
    return {line, x: inputs.map(read), y: read(target)};
  });
  return {examples, inputs: inputs.map((i) => names[i]), target: names[target]};
}

async function train(x: number[][], y: number[], seed: number): Promise<tf.LayersModel> {
  const scaleRegularizer = tf.regularizers.l2({l2: 15 / x.length});
  const model = tf.sequential({
    layers: [
      bayes.layers.standardize({inputShape: [x[0].length]}),
      bayes.layers.flipoutDense({units: 50, activation: 'relu', seed}),
      bayes.layers.gaussianHead({dimensions: 1, scaleRegularizer, seed: seed + 1}),
    ],
  });
  model.compile({optimizer: tf.train.adam(RATE, 0.9, 0.95), loss: bayes.losses.gaussianNll});
  const batches = Math.ceil(x.length / BATCH_SIZE);
  const epochs = Math.ceil(STEPS / batches);
  const callbacks = [
    bayes.callbacks.learningRateSchedule((step) => RATE * (1 - step / (epochs * batches))),
    bayes.callbacks.klAnnealing({steps: STEPS / 2}),
  ];
  await bayes.fit(model, x, y, {
    epochs,
    batchSize: BATCH_SIZE,
    callbacks,
    seed,
    onProgress: progressBar(),
  });
  return model;
}

async function main(): Promise<void> {
  const text = {type: 'string'} as const;
  const {values: flags, positionals} = parseArgs({
    allowPositionals: true,
    options: {
      target: text,
      ignore: {...text, multiple: true},
      header: text,
      decimal: text,
      seed: text,
      help: {type: 'boolean'},
    },
  });
  if (flags.help) return console.log(USAGE);
  if (positionals.length !== 1) stop(USAGE);
  if (!/^(yes|no)$/.test(flags.header ?? 'no'))
    stop(`--header is yes or no, got '${flags.header}'.`);
  if (!/^[.,]$/.test(flags.decimal ?? '.')) stop(`--decimal is . or , but got '${flags.decimal}'.`);
  if (!/^-?\d+$/.test(flags.seed ?? '0')) stop(`--seed is an integer, got '${flags.seed}'.`);
  const seed = Number(flags.seed ?? 0);

  const {examples, inputs, target} = readCsv(positionals[0], flags);
  const known = examples.filter(({y}) => !isNaN(y));
  if (known.length < MIN_ROWS) stop(`Need ${MIN_ROWS} rows with a target, got ${known.length}.`);
  if (known.every(({y}) => y === known[0].y)) stop(`${target} never varies. Choose a --target.`);
  const training = Array.from(new bayes.Rng(seed).permutation(known.length), (i) => known[i]);
  const heldOut = Math.min(2000, Math.round(0.15 * known.length));
  const [validation, test] = [training.splice(0, heldOut), training.splice(0, heldOut)];
  const xOf = (rows: Example[]) => rows.map(({x}) => x);
  const yOf = (rows: Example[]) => rows.map(({y}) => y);
  console.log(`Predicting ${target} from ${inputs.join(', ')}.`);
  console.log(`Rows: ${training.length} to train, ${heldOut} to calibrate, ${heldOut} to test.`);

  await useFastestBackend();
  const model = await train(xOf(training), yOf(training), seed);
  const raw = (rows: Example[]) => bayes.predict(model, xOf(rows), {seed});
  const calibration = bayes.fitCalibration(await raw(validation), yOf(validation));
  const predict = async (rows: Example[]) => bayes.applyCalibration(await raw(rows), calibration);

  const tested = await predict(test);
  const {rmse, nll} = bayes.regressionScores(tested, yOf(test));
  const covered = bayes.coverage(tested, yOf(test), [0.683, 0.95]).map((c) => (100 * c).toFixed(1));
  console.log(`Calibration scaled the error bars by ${Math.sqrt(calibration.scale).toFixed(2)}.`);
  console.log(`Test RMSE ${rmse.toPrecision(4)}, NLL ${nll.toFixed(2)}.`);
  console.log(`68.3% and 95% intervals hold ${covered[0]}% and ${covered[1]}% of the test rows.\n`);

  const shown = [...test.slice(0, 5), ...examples.filter(({y}) => isNaN(y))];
  const p = await predict(shown);
  const print = (cells: unknown[]) => console.log(cells.map((c) => `${c}`.padStart(12)).join(' '));
  print(['row', 'actual', 'predicted', 'std', 'aleatoric', 'epistemic']);
  shown.forEach(({line, y}, n) => {
    const spreads = [p.std, p.aleatoricStd, p.epistemicStd].map((s) =>
      Number(s[n][0].toPrecision(3)),
    );
    print([line, isNaN(y) ? '' : y, Number(p.mean[n][0].toPrecision(6)), ...spreads]);
  });
}

if (require.main === module) {
  main().catch((error: Error) => {
    console.error(error.message);
    process.exitCode = 1;
  });
}
