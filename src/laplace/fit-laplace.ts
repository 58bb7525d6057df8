import type * as tfl from '@tensorflow/tfjs-layers';
import {sumOf} from '../core/math/statistics';
import {refuse} from '../core/options';
import {Reporter} from '../core/progress';
import {Rng} from '../core/random/rng';
import {resolveSeed} from '../core/random/seed';
import {whileTraining} from '../tfjs/compiled';
import type {Feeds} from '../tfjs/model/feeds';
import {LearningRateSchedule} from '../training/callbacks/schedules';
import {batchSourceOf, checkFitOptions, readTrainingSet, type FitOptions} from '../training/fit';
import {train} from '../training/train';
import {approximate} from './evidence/approximate';
import type {PriorGroup} from './curvature/curvature';
import {Features, type Pace} from './network/features';
import {initializeWeights} from './training/initialize';
import {posteriorOf} from './laplace';
import {isLinearModel, measureScaling} from './network/measure';
import {blockSize, type Block} from './network/blocks';
import type {Network} from './network/network';
import {ScaledAdam} from './training/optimizer';
import {checkLaplaceOptions, LAPLACE_OPTIONS, STRUCTURES, type LaplaceOptions} from './options';
import type {LaplacePosterior} from './posterior';
import {isPriorUnscaled, priorGroups} from './evidence/prior';
import {compileTwin, networksOf, problemOf, type Problem} from './problem';

/** `epochs` and `batchSize` default to about 1,500 steps, each on all the rows of a small table. */
export interface FitLaplaceOptions extends LaplaceOptions, Omit<FitOptions, 'missingTargets'> {}

const STEPS = 1500;
/** The prior and the noise are updated after each of so many equal parts of the training. */
const ROUNDS = 5;
const UPDATES_IN_ROUND = 3;
/** The first noise, as a share of the targets' spread. It is low, so that detail is not given up early. */
const FIRST_NOISE = 0.3;
const FIRST_PRECISION = 1;
const LEARNING_RATE = 0.03;
/** Adam moves all of a unit's weights at once, so the rate falls for units with more inputs than this. */
const WIDEST_AT_FULL_RATE = 64;
/** A step takes as many rows as make this many activations, and at least 32. */
const ACTIVATIONS_IN_STEP = 2 ** 18;

function firstRate({blocks}: Network): number {
  const widest = Math.max(...blocks.map(({shape, linear}) => (linear ? shape[0] : 1)));
  return LEARNING_RATE * Math.min(1, WIDEST_AT_FULL_RATE / widest);
}

/** The prior and the noise that training follows, which the evidence updates as it goes. */
class Hyperparameters {
  prior?: PriorGroup[];
  noiseStd: number[] = [];

  constructor(private readonly optimizer: ScaledAdam) {}

  /** Runs once `fit` has accepted the call and has measured the statistics of the model's layers. */
  async start(problem: Problem, features: Features, reporter: Reporter, rng: Rng): Promise<void> {
    const {network, priorStd} = problem;
    const {blocks} = features.network;
    const scalings = await measureScaling(problem, await features.store(), reporter.warn);
    const spreads = scalings.at(-1)?.outputs?.std ?? Array<number>(network.width).fill(1);
    this.noiseStd = problem.noiseStd ?? spreads.map((std) => FIRST_NOISE * std);
    await initializeWeights(problem, features, scalings, spreads, rng);
    this.optimizer.start(blocks, scalings, isPriorUnscaled(problem));
    if (!isPriorUnscaled(problem)) {
      const offset = blocks.length - network.blocks.length;
      network.blocks.forEach((block, b) => (block.scaling = scalings[offset + b]));
    }
    // The weights of a linear model have no known size, so its first round has no prior.
    if (priorStd === undefined && !isLinearModel(network)) {
      this.prior = priorGroups(network, STRUCTURES[problem.curvature], FIRST_PRECISION);
    }
    this.setDecay(problem);
  }

  async update(problem: Problem, pace: Pace): Promise<void> {
    const features = await new Features(problem.network, problem.xs, pace).store();
    const found = await approximate(problem, features, pace, this.prior, UPDATES_IN_ROUND);
    [this.prior, this.noiseStd] = [found.prior, found.noiseStd];
    this.setDecay(problem);
  }

  /** Weights that get no posterior keep the first prior. */
  private setDecay({network, priorStd, rowWeights}: Problem): void {
    const rows = sumOf(rowWeights, Number);
    const otherwise = isLinearModel(network) ? 0 : FIRST_PRECISION;
    const precision = priorStd === undefined ? otherwise : priorStd ** -2;
    this.optimizer.setDecay((block: Block) => {
      const own = this.prior?.filter((group) => group.block.weights[0] === block.weights[0]);
      const groups = own?.length ? own : [{size: blockSize(block), precision}];
      return groups.flatMap((group) => Array<number>(group.size).fill(group.precision / rows));
    });
  }
}

/** The user's options of `fit`, with the defaults and the callbacks that make up the recipe. */
function recipeFor(
  problem: Problem,
  all: Network,
  hyperparameters: Hyperparameters,
  options: FitLaplaceOptions,
  reporter: Reporter,
): FitOptions {
  const seed = resolveSeed(problem.where, options.seed);
  const silent: Pace = {report: () => reporter.pause(), pause: () => reporter.pause()};
  const features = new Features(all, problem.xs, silent);
  const affordable = Math.max(32, Math.floor(ACTIVATIONS_IN_STEP / features.sizes.activations));
  const {batchSize = Math.min(features.rows, affordable)} = options;
  const stepsInEpoch = Math.ceil(features.rows / batchSize);
  const {epochs = Math.ceil(STEPS / stepsInEpoch), shuffle = stepsInEpoch > 1} = options;
  const steps = epochs * stepsInEpoch;

  const findsNoise = all.output === 'linear' && !problem.noiseStd;
  const isTuned = findsNoise || problem.priorStd === undefined;
  let step = (options.initialEpoch ?? 0) * stepsInEpoch;
  const tuning: tfl.CustomCallbackArgs = {
    onTrainBegin: () => hyperparameters.start(problem, features, reporter, new Rng(seed, 'biases')),
    async onBatchEnd() {
      const endsRound = ++step % Math.ceil(steps / ROUNDS) === 0 && step < steps;
      if (endsRound && isTuned) await hyperparameters.update(problem, silent);
    },
  };
  const rate = firstRate(all);
  const cosine = new LearningRateSchedule(
    (at) => (rate * (1 + Math.cos((Math.PI * at) / steps))) / 2,
  );
  const callbacks = [tuning, cosine, ...[options.callbacks ?? []].flat()];
  return {...options, epochs, batchSize, shuffle, seed, callbacks};
}

/** Trains the model to the posterior's mode, and finds the prior, the noise and the curvature there. */
export async function fitToMode(
  where: string,
  model: tfl.LayersModel,
  [x, y]: [Feeds, Feeds],
  options: FitLaplaceOptions,
  reporter: Reporter,
) {
  const networks = networksOf(where, model);
  const optimizer = new ScaledAdam(firstRate(networks.all));
  const hyperparameters = new Hyperparameters(optimizer);
  try {
    const twin = await compileTwin(
      where,
      networks.all,
      y,
      optimizer,
      () => hyperparameters.noiseStd,
    );
    return await whileTraining(where, twin, async () => {
      const set = await readTrainingSet(where, twin, [x, y], options, reporter.warn);
      const problem = problemOf(where, networks, set.examples, options);
      const recipe = recipeFor(problem, networks.all, hyperparameters, options, reporter);
      await train(where, twin, batchSourceOf(set, recipe), recipe, reporter);
      const features = await new Features(problem.network, problem.xs, reporter).store();
      const found = await approximate(problem, features, reporter, hyperparameters.prior);
      return {problem, features, found};
    });
  } finally {
    optimizer.dispose();
  }
}

/**
 * Trains a model and gives it error bars, as `laplace` does. The evidence chooses the weight decay and
 * the noise during training, so no rows need be held out, and `x` and `y` may be in any units.
 *
 * The model need not be compiled: training uses the likelihood and an optimizer of its own. Afterwards
 * the model holds the posterior's mean, and predicts in the targets' units.
 *
 * @example
 * const posterior = await bayes.fitLaplace(model, x, y, {seed: 1});
 * const {mean, std, epistemicStd} = await bayes.predict(posterior, xTest);
 */
export async function fitLaplace(
  model: tfl.LayersModel,
  x: Feeds,
  y: Feeds,
  options: FitLaplaceOptions = {},
): Promise<LaplacePosterior> {
  const where = 'fitLaplace';
  checkFitOptions(where, options, LAPLACE_OPTIONS);
  checkLaplaceOptions(where, options);
  if ((options as FitOptions).missingTargets === 'ignore') {
    refuse(where, 'missingTargets', 'left out, along with the rows that lack a target', 'ignore');
  }
  const reporter = new Reporter(where, options);
  const {problem, found} = await fitToMode(where, model, [x, y], options, reporter);
  return posteriorOf(problem, found, reporter);
}
