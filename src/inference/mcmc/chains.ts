import type {Data} from '../../core/data';
import {checkChoice, checkCount, checkIndex, checkLevel, refuse} from '../../core/options';
import {CONTROLS, Reporter, type Controls, type Progress} from '../../core/progress';
import {Rng} from '../../core/random/rng';
import {resolveSeed} from '../../core/random/seed';
import type {Bound} from '../../core/parameters';
import type {Sampler, State} from './hamiltonian';
import {runBatched, type Task} from '../batching';
import {summarize, type ChainRun, type Chains} from './report';
import {checkResultSize, evaluateInitial, readInitial, jitter} from '../initial-point';
import type {BatchDensity} from '../target';
import {warmUp, type Warmup} from './warmup';

export interface SamplerOptions extends Controls {
  /** One point `[D]`, around which the chains are scattered, or a row for each, `[chains][D]`. */
  initial: Data;
  /** `[low, high]` or `null` for each parameter. The target never sees a point outside. */
  bounds?: readonly Bound[];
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
  seed?: number;
}

export const SAMPLER_OPTIONS = [
  ...['initial', 'bounds', 'chains', 'warmup', 'samples', 'thin'],
  ...['targetAcceptance', 'massMatrix', 'seed', ...CONTROLS],
];

const MAX_DENSE_DIMENSIONS = 500;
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
  const samples = [];
  const logDensity = [];
  const tally = {acceptanceRate: 0, divergences: 0, maxDepthHits: 0};
  const changes = new Int32Array(tuned.point.theta.length);
  for (let state = tuned, count = 1; count <= transitions; count++) {
    const next = yield* sampler.step(state, rng);
    const {point} = next.state;
    const {acceptance, divergent, hitMaxDepth} = next.info;
    tally.acceptanceRate += acceptance / transitions;
    tally.divergences += Number(divergent);
    tally.maxDepthHits += Number(hitMaxDepth);
    for (let i = 0; i < changes.length; i++) {
      if (round(point.theta[i]) !== round(state.point.theta[i])) changes[i]++;
    }
    if (count % thin === 0) {
      samples.push(Array.from(point.theta));
      logDensity.push(point.logDensity);
    }
    state = next.state;
    progress.done++;
  }
  const stuck = changes.some((count) => count < STUCK_BELOW * transitions);
  return {samples, logDensity, report: {stepSize: tuned.stepSize, ...tally, stuck}};
}

function readSettings(where: string, options: SamplerOptions) {
  const {warmup = 500, samples = 1000, thin = 1} = options;
  const {targetAcceptance = 0.8, massMatrix = 'diagonal'} = options;
  return {
    warmup: checkIndex(where, 'warmup', warmup),
    samples: checkCount(where, 'samples', samples),
    thin: checkCount(where, 'thin', thin),
    targetAcceptance: checkLevel(where, 'targetAcceptance', targetAcceptance),
    massMatrix: checkChoice(where, 'massMatrix', massMatrix, ['diagonal', 'dense']),
  };
}

/** Warms up and runs independent chains, which share each call of the density. */
export async function runChains(
  where: string,
  density: BatchDensity,
  sampler: Sampler,
  options: SamplerOptions,
): Promise<Chains> {
  const round = density.float32 ? Math.fround : Number;
  const settings = {...readSettings(where, options), sampler, round};
  const {bijection, positions, isShared} = readInitial(where, options.initial, options.bounds);
  const chains = checkCount(where, 'chains', options.chains ?? (isShared ? 4 : positions.length));
  if (!isShared && chains !== positions.length) {
    refuse(where, 'chains', `the number of rows of initial, ${positions.length}`, chains);
  }
  const size = positions[0].length;
  if (settings.massMatrix === 'dense' && size > MAX_DENSE_DIMENSIONS) {
    refuse(where, 'massMatrix', `'diagonal' beyond ${MAX_DENSE_DIMENSIONS} parameters`, 'dense');
  }
  checkResultSize(where, 'chains × samples × parameters', chains * settings.samples * size);
  const seed = resolveSeed(where, options.seed);
  const reporter = new Reporter(where, options);
  const total = chains * (settings.warmup + settings.samples * settings.thin);
  const progress = {stage: 'sampling', done: 0, total};

  function* runChain(index: number): Task<ChainRun> {
    const rng = new Rng(seed, 'chain', index);
    const start = isShared
      ? yield* jitter(yield* evaluateInitial(where, 'initial', positions[0], rng), rng)
      : yield* evaluateInitial(where, `initial[${index}]`, positions[index], rng);
    const {state} = yield* warmUp(start, settings, rng, progress);
    return yield* draw(state, settings, rng, progress);
  }

  const tasks = Array.from({length: chains}, (_, index) => runChain(index));
  const {results, evaluations} = await runBatched({density, bijection}, tasks, reporter, progress);
  return summarize(results, evaluations, reporter);
}
