import type {Reporter} from '../../core/progress';
import {Rng} from '../../core/random/rng';
import {groupRows, pickRows, zeros32, type Table32, type Table64} from '../data/tables';
import {splitRows, train, type History, type Objective} from '../network/train';
import {FlowDensity, logJacobians} from './density';
import {checkSize, Flow} from './flow';
import type {FlowSettings} from './options';
import {fitRegression, mostRegressors, whiten} from './regression';
import {fitScales, standardize, type Scale} from '../data/scaler';

/** A context that comes from a network, which is trained with the flow. */
export interface LearnedContext {
  /** The number of features. */
  readonly width: number;
  /** Scales its input by the training rows, and returns its starting weights. */
  prepare(training: Int32Array): Promise<Float32Array>;
  predict(weights: Float32Array, rows: Int32Array): Promise<Table32>;
  /** `byContext` gives the objective's gradient by the context; it is carried on to `gradient`. */
  differentiate(
    weights: Float32Array,
    rows: Int32Array,
    gradient: Float32Array,
    byContext: (context: Table32) => Table32,
  ): Promise<void>;
  /** The weights that it last predicted with are the best so far. */
  remember(): Promise<void>;
}

interface FitJob {
  where: string;
  /** What the values are called in messages. */
  name: string;
  values: Table64;
  context: Table64 | LearnedContext;
  /** Rows that are equal here, such as the runs at one θ, are held out together or not at all. */
  groupBy: Table64;
  settings: FlowSettings;
  reporter: Reporter;
  /** Added to each row's log density, so that losses are reported in users' units. */
  logJacobian?: Float64Array;
}

export const MIN_ROWS = 10;
export const MAX_DIMENSIONS = 256;
/** Early stopping on a handful of repeated values would be left to luck, so more are held out. */
const MIN_HELD_GROUPS = 30;
const MAX_HELD_SHARE = 1 / 3;

function checkValues({where, name, values}: FitJob): void {
  const [rows, width] = values.shape;
  if (rows < MIN_ROWS) {
    throw new Error(`${where}: training needs at least ${MIN_ROWS} usable rows, got ${rows}.`);
  }
  if (width > MAX_DIMENSIONS) {
    throw new Error(
      `${where}: a flow describes at most ${MAX_DIMENSIONS} values, but ${name} has ${width}. ` +
        'Summarise them first.',
    );
  }
}

/**
 * A flow can memorise a value that repeats, and would be rewarded for it if the held-out rows had
 * that value too. Whole numbers repeat by nature, and so are not grouped.
 */
export function validationGroups(table: Table64): number[][] {
  const groups = table.values.every(Number.isInteger) ? [] : groupRows(table);
  return groups.length >= MIN_ROWS ? groups : Array.from({length: table.shape[0]}, (_, i) => [i]);
}

/** The rows that a fit holds out, and the random numbers that it goes on with. */
export function splitFor(groupBy: Table64, {seed, validationSplit}: FlowSettings) {
  const [groups, rng] = [validationGroups(groupBy), new Rng(seed, 'flow')];
  const hasRepeats = groups.length < groupBy.shape[0];
  const least = hasRepeats ? Math.min(MAX_HELD_SHARE, MIN_HELD_GROUPS / groups.length) : 0;
  return {split: splitRows(groups, Math.max(validationSplit, least), rng), rng};
}

/** Standardises, and takes out what a linear Gaussian model explains: the flow starts from there. */
function prepare({where, name, values, context}: FitJob, training: Int32Array) {
  const scales = fitScales(pickRows(values, training));
  const constant = scales.findIndex(({std}) => std === 0);
  if (constant >= 0) {
    throw new Error(
      `${where}: column ${constant} of ${name} is constant, so it has no density. Leave it out.`,
    );
  }
  const nothing = zeros32(values.shape[0], 0);
  const fixed = 'values' in context;
  const contextScales = fixed
    ? fitScales(pickRows(context, training))
    : new Array<Scale>(context.width).fill({mean: 0, std: 1});
  const given = fixed ? standardize(contextScales, context) : nothing;
  const regressors = given.shape[1] <= mostRegressors(training.length) ? given : nothing;
  const standard = standardize(scales, values);
  const regression = fitRegression(pickRows(standard, training), pickRows(regressors, training));
  const white = whiten(regression, standard, regressors);
  return {preparation: {scales, contextScales, regression}, given, white};
}

/** Fits a flow by maximum likelihood, stopping early on held-out rows. */
export async function fitDensity(job: FitJob): Promise<{density: FlowDensity; history: History}> {
  checkValues(job);
  const {values, context, settings, reporter} = job;
  const {split, rng} = splitFor(job.groupBy, settings);
  const {preparation, given, white} = prepare(job, split.training);
  const offsets = logJacobians(preparation, values).map((v, i) => v + (job.logJacobian?.[i] ?? 0));

  const architecture = {
    ...settings.layout,
    dimensions: values.shape[1],
    contextWidth: preparation.contextScales.length,
  };
  checkSize(job.where, architecture);
  const flow = new Flow(architecture);
  const learned = 'values' in context ? undefined : context;
  const theirWeights = (await learned?.prepare(split.training)) ?? [];
  const weights = new Float32Array(flow.size + theirWeights.length);
  flow.initialize(weights, rng);
  weights.set(theirWeights, flow.size);

  const objective: Objective = async (at, rows, gradient) => {
    const batch = pickRows(white, rows);
    const theirs = at.subarray(flow.size);
    let logProb: Float64Array = new Float64Array();
    const byContext = (features: Table32) => {
      const result = flow.differentiate(at, batch, features, gradient);
      logProb = result.logProb;
      return result.byContext;
    };
    if (!gradient) {
      const features = (await learned?.predict(theirs, rows)) ?? pickRows(given, rows);
      logProb = flow.logProb(at, batch, features);
    } else if (learned) {
      await learned.differentiate(theirs, rows, gradient.subarray(flow.size), byContext);
    } else {
      byContext(pickRows(given, rows));
    }
    return logProb.reduce((total, value, i) => total + value + offsets[rows[i]], 0);
  };

  const total = settings.schedule.epochs;
  const report = ({loss, validationLoss}: History, done = loss.length) => {
    const logs =
      loss.length > 0 ? {loss: loss.at(-1)!, val_loss: validationLoss.at(-1)!} : undefined;
    return reporter.report({stage: 'training', done, total, logs});
  };
  const hooks = {afterBatch: report, onBest: () => learned?.remember()};
  const history = await train(objective, weights, split, settings.schedule, rng, hooks);
  await report(history, total);
  const state = {...preparation, architecture, weights: weights.slice(0, flow.size)};
  return {density: new FlowDensity(state), history};
}
