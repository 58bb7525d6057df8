import type * as tfl from '@tensorflow/tfjs-layers';
import {show} from '../../core/options';
import {describeParameter, readNames} from '../../core/parameters';
import type {Reporter} from '../../core/progress';
import type {Warn} from '../../core/warnings';
import {pickPairs, readPairs, type Pairs, type SimulationData} from '../data/input';
import {columnsOf, rowsWithoutOutliers, type Screened} from '../data/outliers';
import {warnOfRepeats} from '../data/repeats';
import {measure} from '../data/scaler';
import {columnOf, pickRows, testColumns, type Table64} from '../data/tables';
import {featuresOfAll} from '../features/extractor';
import {byChannel, checkNetwork, freeze, markPadding, paddingOf} from '../features/network';
import {MIN_ROWS} from '../flows/fit';
import {readPrior, type Prior} from '../priors';
import {isWhole, Support} from '../support';

export interface Networks {
  embedding?: tfl.LayersModel;
  summary?: tfl.LayersModel;
}

/** Simulations that are ready to train on. */
export interface TrainingData {
  pairs: Pairs;
  support: Support;
  /** The summary's output for each x, or x itself. */
  features: Table64;
}

/** Float32 must resolve a column's spread into at least so many steps. */
const MIN_FLOAT32_STEPS = 10;

/** Checks the user's network against the shape of x, and returns it. */
export function readNetwork(where: string, {embedding, summary}: Networks, shape: number[]) {
  if (embedding != null && summary != null) {
    throw new Error(
      `${where}: give an embedding, which is trained, or a summary, which is not; not both.`,
    );
  }
  if (embedding != null) return checkNetwork(where, 'embedding', embedding, shape);
  return summary == null ? undefined : checkNetwork(where, 'summary', summary, shape);
}

/** Reads the simulations, and checks that they belong to the prior. */
export async function readSimulations(
  where: string,
  prior: Prior,
  data: SimulationData,
  warn: Warn,
) {
  readPrior(where, prior);
  const pairs = await readPairs(where, data, warn);
  const [rows, dimensions] = pairs.theta.shape;
  const support = Support.of(where, prior, {
    dimensions,
    names: readNames(where, data.names, dimensions),
    integer: testColumns(pairs.theta, isWhole),
    source: `theta has ${dimensions} columns`,
  });
  if (rows < MIN_ROWS) {
    throw new Error(
      `${where}: training needs at least ${MIN_ROWS} usable simulations, got ${rows}.`,
    );
  }
  const {names, integer} = support.parameters;
  const fractional = testColumns(pairs.theta, Number.isInteger).findIndex(
    (whole, j) => integer?.[j] && !whole,
  );
  if (fractional >= 0) {
    throw new Error(
      `${where}: the prior has whole numbers for ${describeParameter(names, fractional)}, but ` +
        `column ${fractional} of theta holds fractions.`,
    );
  }
  return {pairs: {...pairs, theta: support.wrap(pairs.theta)}, support};
}

/** A summary reads x as it is, in float32. */
function checkResolution({table, describe}: Screened, warn: Warn): void {
  for (let j = 0; j < table.shape[1]; j++) {
    const {mean, std} = measure(columnOf(table, j));
    if (!(std > 0 && std < MIN_FLOAT32_STEPS * 2 ** -23 * Math.abs(mean))) continue;
    return warn(
      `${describe(j)} is ${mean.toPrecision(3)} ± ${std.toPrecision(2)}, which float32 cannot ` +
        'resolve, so the summary cannot use it. Subtract a constant from it.',
    );
  }
}

/** Leaves out the simulations with outliers, and applies the summary if there is one. */
export async function prepareData(
  where: string,
  given: Omit<TrainingData, 'features'>,
  networks: Networks,
  reporter: Reporter,
): Promise<TrainingData> {
  const [{support}, {warn}] = [given, reporter];
  const {theta, x, shape, rowNumbers} = given.pairs;
  const model = readNetwork(where, networks, shape);
  const {names, integer} = support.parameters;
  const describe = (j: number) => (names ? describeParameter(names, j) : `column ${j} of theta`);
  const inputs = columnsOf(
    'x',
    model ? markPadding(byChannel(model, x, shape), paddingOf(model)) : x,
  );
  const pairs = pickPairs(
    given.pairs,
    rowsWithoutOutliers([{table: theta, describe}, inputs], rowNumbers, warn),
  );
  warnOfRepeats({table: pairs.theta, describe}, warn, integer);
  if (networks.summary == null) return {pairs, support, features: pairs.x};

  checkResolution(inputs, warn);
  const features = await featuresOfAll(where, await freeze(networks.summary), pairs, reporter);
  const kept = rowsWithoutOutliers([columnsOf('the summary', features)], pairs.rowNumbers, warn);
  return {pairs: pickPairs(pairs, kept), support, features: pickRows(features, kept)};
}

export function reportIgnored(
  where: string,
  ignored: number[],
  of: number,
  why: string,
  warn: Warn,
) {
  if (ignored.length === of) {
    throw new Error(
      `${where}: the features of x are the same in every simulation, so they say nothing about ` +
        'theta. Check that the simulator uses its arguments.',
    );
  }
  if (ignored.length === 0) return;
  const which = ignored.length > 8 ? `${ignored.length} features` : `features ${show(ignored)}`;
  warn(`${which} of x are ${why}, and are ignored.`);
}
