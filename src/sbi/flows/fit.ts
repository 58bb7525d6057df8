import type {Reporter} from '../../core/progress';
import {Rng} from '../../core/random/rng';
import {pickRows, zeros32, type Table32, type Table64} from '../data/tables';
import {splitRows, train, type History, type Objective} from '../network/train';
import {FlowDensity, logJacobians} from './density';
import {Flow} from './flow';
import type {FlowSettings} from './options';
import {fitRegression, mostRegressors, whiten} from './regression';
import {fitScales, standardize, type Scale} from '../data/scaler';

/** A context that comes from a network, which is trained with the flow. */
export interface LearnedContext {
  readonly width: number;
  readonly initialWeights: Float32Array;
  predict(weights: Float32Array, rows: Int32Array): Table32;
  /** `byContext` gives the objective's gradient by the context; it is carried on to `gradient`. */
  differentiate(
    weights: Float32Array,
    rows: Int32Array,
    gradient: Float32Array,
    byContext: (context: Table32) => Table32,
  ): void;
  /** The latest weights are the best so far. */
  remember(): void;
  finish(weights: Float32Array): void;
}

interface FitJob {
  where: string;
  /** What the values are called in messages. */
  name: string;
  values: Table64;
  context: Table64 | LearnedContext;
  settings: FlowSettings;
  reporter: Reporter;
  /** Added to each row's log density, so that losses are reported in users' units. */
  logJacobian?: Float64Array;
}

export const MIN_ROWS = 10;
export const MAX_DIMENSIONS = 256;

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

/** Standardises, and takes out what a linear Gaussian model explains: the flow starts from there. */
function prepare({where, name, values, context}: FitJob, training: Int32Array) {
  const scales = fitScales(values);
  const constant = scales.findIndex(({std}) => std === 0);
  if (constant >= 0) {
    throw new Error(
      `${where}: column ${constant} of ${name} is constant, so it has no density. Leave it out.`,
    );
  }
  const nothing = zeros32(values.shape[0], 0);
  const fixed = 'values' in context;
  const contextScales = fixed
    ? fitScales(context)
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
  const rng = new Rng(settings.seed, 'flow');
  const split = splitRows(values.shape[0], settings.validationSplit, rng);
  const {preparation, given, white} = prepare(job, split.training);
  const offsets = logJacobians(preparation, values).map((v, i) => v + (job.logJacobian?.[i] ?? 0));

  const architecture = {
    ...settings.layout,
    dimensions: values.shape[1],
    contextWidth: preparation.contextScales.length,
  };
  const flow = new Flow(architecture);
  const learned = 'values' in context ? undefined : context;
  const weights = new Float32Array(flow.size + (learned?.initialWeights.length ?? 0));
  flow.initialize(weights, rng);
  weights.set(learned?.initialWeights ?? [], flow.size);

  const objective: Objective = (at, rows, gradient) => {
    const batch = pickRows(white, rows);
    const theirs = at.subarray(flow.size);
    let logProb: Float64Array = new Float64Array();
    const byContext = (features: Table32) => {
      const result = flow.differentiate(at, batch, features, gradient);
      logProb = result.logProb;
      return result.byContext;
    };
    if (!gradient) {
      logProb = flow.logProb(at, batch, learned?.predict(theirs, rows) ?? pickRows(given, rows));
    } else if (learned)
      learned.differentiate(theirs, rows, gradient.subarray(flow.size), byContext);
    else byContext(pickRows(given, rows));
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
  learned?.finish(weights.subarray(flow.size));
  await report(history, total);
  const state = {...preparation, architecture, weights: weights.slice(0, flow.size)};
  return {density: new FlowDensity(state), history};
}
