import type {Data} from '../../core/data';
import {checkChoice, checkCount, checkIndex, checkLevel} from '../../core/options';
import {integerCheck, refuse} from '../../core/options';
import type {Progress} from '../../core/progress';
import {Rng} from '../../core/random/rng';
import {runBatched, type Task} from '../batching';
import {checkGradient} from '../gradient-check';
import {evaluateInitial, jitter} from '../initial-point';
import {checkResultSize, type Problem, type ProblemOptions} from '../problem';
import type {Sampler, State} from './hamiltonian';
import type {ChainRun} from './report';
import {warmUp, type Warmup} from './warmup';

export interface ChainOptions {
  /** Default: 4, or the number of rows of `initial`. */
  chains?: number;
  /** Transitions per chain that tune the sampler and are then dropped. Default: 500. */
  warmup?: number;
  /** Draws kept per chain. Default: 1000. */
  samples?: number;
  /** Transitions per draw kept. Default: 1. */
  thin?: number;
  /** The mean acceptance to tune the step size for. Default: 0.8. */
  targetAcceptance?: number;
  /** `'dense'` also learns correlations, for up to 500 parameters. Default: `'diagonal'`. */
  massMatrix?: 'diagonal' | 'dense';
}

export interface SamplerOptions extends ChainOptions, ProblemOptions {
  /** One point `[D]`, around which the chains are scattered, or a row for each, `[chains][D]`. */
  initial: Data;
}

export const CHAIN_OPTIONS = [
  'chains',
  'warmup',
  'samples',
  'thin',
  'targetAcceptance',
  'massMatrix',
];

const checkChains = integerCheck(1, 10_000);
const MAX_DENSE_DIMENSIONS = 500;
/** The Metropolis test corrects for a gradient that is only approximate. */
const GRADIENT_TOLERANCE = 0.5;
const STUCK_BELOW = 0.05;

interface Settings extends Warmup {
  samples: number;
  thin: number;
  /** A parameter as the target sees it. */
  round: (value: number) => number;
}

function* draw(tuned: State, settings: Settings, rng: Rng, progress: Progress): Task<ChainRun> {
  const {sampler, thin, round} = settings;
  const transitions = settings.samples * thin;
  const kept: Omit<ChainRun, 'report'> = {samples: [], logDensity: [], divergent: [], energy: []};
  const tally = {acceptanceRate: 0, divergences: 0, maxDepthHits: 0};
  const changes = new Int32Array(tuned.point.theta.length);
  let hasDiverged = false;
  for (let state = tuned, count = 1; count <= transitions; count++) {
    const next = yield* sampler.step(state, rng);
    const {point} = next.state;
    const {acceptance, divergent, hitMaxDepth, energy} = next.info;
    tally.acceptanceRate += acceptance / transitions;
    tally.divergences += Number(divergent);
    tally.maxDepthHits += Number(hitMaxDepth);
    for (let i = 0; i < changes.length; i++) {
      if (round(point.theta[i]) !== round(state.point.theta[i])) changes[i]++;
    }
    hasDiverged ||= divergent;
    if (count % thin === 0) {
      kept.samples.push(Array.from(point.theta));
      kept.logDensity.push(point.logDensity);
      kept.divergent.push(hasDiverged);
      kept.energy.push(energy);
      hasDiverged = false;
    }
    state = next.state;
    progress.done++;
  }
  const stuck = changes.some((count) => count < STUCK_BELOW * transitions);
  return {...kept, report: {stepSize: tuned.stepSize, ...tally, stuck}};
}

/** @param size is the number of parameters. */
export function readChainOptions(where: string, options: ChainOptions, size: number) {
  const {chains = 4, warmup = 500, samples = 1000, thin = 1} = options;
  const {targetAcceptance = 0.8, massMatrix = 'diagonal'} = options;
  const settings: Required<ChainOptions> = {
    chains: checkChains(where, 'chains', chains),
    warmup: checkIndex(where, 'warmup', warmup),
    samples: checkCount(where, 'samples', samples),
    thin: checkCount(where, 'thin', thin),
    targetAcceptance: checkLevel(where, 'targetAcceptance', targetAcceptance),
    massMatrix: checkChoice(where, 'massMatrix', massMatrix, ['diagonal', 'dense']),
  };
  if (massMatrix === 'dense' && size > MAX_DENSE_DIMENSIONS) {
    refuse(where, 'massMatrix', `'diagonal' beyond ${MAX_DENSE_DIMENSIONS} parameters`, 'dense');
  }
  checkResultSize(where, 'chains × samples', chains * samples, size);
  return settings;
}

/** Warms up and runs independent chains, which share each call of the density. */
export async function runChains(
  problem: Problem,
  sampler: Sampler,
  options: ChainOptions,
): Promise<{results: ChainRun[]; evaluations: number}> {
  const {where, positions, isShared, seed} = problem;
  const chains = options.chains ?? (isShared ? 4 : positions.length);
  const round = problem.density.float32 ? Math.fround : Number;
  const checked = readChainOptions(where, {...options, chains}, positions[0].length);
  const settings = {...checked, sampler, round};
  if (!isShared && chains !== positions.length) {
    refuse(where, 'chains', `the number of rows of initial, ${positions.length}`, chains);
  }
  const total = chains * (settings.warmup + settings.samples * settings.thin);
  const progress = {stage: 'sampling', done: 0, total};

  function* runChain(index: number): Task<ChainRun> {
    const [rng, checkRng] = [new Rng(seed, 'chain', index), new Rng(seed, 'check', index)];
    const initial = yield* evaluateInitial(problem, index, rng);
    yield* checkGradient(problem, initial, GRADIENT_TOLERANCE, checkRng);
    const start = isShared ? yield* jitter(initial, rng) : initial;
    const {state} = yield* warmUp(start, settings, rng, progress);
    return yield* draw(state, settings, rng, progress);
  }

  const tasks = Array.from({length: chains}, (_, index) => runChain(index));
  return runBatched(problem, tasks, progress);
}
