import type * as tf from '@tensorflow/tfjs-core';
import type {Data, NestedNumbers} from '../../core/data';
import {checkOptions} from '../../core/options';
import {CONTROLS, Reporter} from '../../core/progress';
import {Rng} from '../../core/random/rng';
import {readPrior, type Prior, type Random} from '../priors';
import {checkMemory, checkRows} from '../sample-options';
import {Runner, type Run, type RunOptions, type Simulator} from './runner';
import {openStore, type SimulationStore} from './store';

export interface SimulateOptions extends RunOptions {
  /** The number of runs, failed ones included. */
  count: number;
  seed?: number;
  /** Each run is kept here as it ends. Runs that it holds already are not made again. */
  store?: SimulationStore;
}

export const SIMULATE_OPTIONS = ['count', 'seed', 'concurrency', 'store', ...CONTROLS];

export interface Simulations<X = NestedNumbers> {
  /** `[N][D]`. */
  theta: number[][];
  /** `x[i]` was made from `theta[i]`. */
  x: X[];
  /** The number of runs that threw or gave a value that is not finite. They are left out above. */
  failed: number;
  /** Where those runs were, and what went wrong. */
  failures: {theta: number[]; reason: string}[];
  /** The prior's names for the columns of `theta`, if it has any. */
  names?: readonly string[];
}

/** The form in which a simulator's output is kept: plain nested arrays. */
type Kept<X> = X extends number | ArrayLike<number>
  ? number[]
  : X extends tf.Tensor
    ? NestedNumbers
    : X;

/** The parameters and the random numbers of a run. */
export function drawFromPrior(prior: Prior, seed: number, index: number): [number[], Random] {
  const rng = new Rng(seed, 'simulate', index);
  return [Array.from(prior.sample(rng)), rng];
}

export function collect(runs: Run[]): Simulations {
  const succeeded = runs.filter(({x}) => x);
  const failures = runs.flatMap(({theta, reason}) => (reason ? [{theta, reason}] : []));
  const [theta, x] = [succeeded.map((run) => run.theta), succeeded.map((run) => run.x!)];
  return {theta, x, failed: failures.length, failures};
}

/**
 * Draws `count` parameter vectors from the prior and runs the simulator on each.
 *
 * Run i depends on `seed` and i alone, so a larger `count` extends a smaller one, and `concurrency`
 * changes nothing. Runs that throw or return NaN or Infinity are left out, counted in `failed` and
 * reported in one warning.
 *
 * @example
 * const data = await simulate(prior, ([mu], rng) => [mu + rng.normal()], {count: 1000, seed: 1});
 */
export async function simulate<X extends Data | number>(
  prior: Prior,
  simulator: Simulator<X>,
  options: SimulateOptions,
): Promise<Simulations<Kept<X>>> {
  const where = 'simulate';
  const {dimensions, names} = readPrior(where, prior);
  checkOptions(where, options, SIMULATE_OPTIONS);
  const total = checkRows(where, 'count', options.count);
  checkMemory(where, 'theta', [total, dimensions], 'Lower `count`.');
  const reporter = new Reporter(where, options);
  const runner = new Runner(where, simulator, {...options, total, names}, reporter);
  const seed = await openStore(where, options.store, {seed: options.seed});
  await runner.run(total, (index) => drawFromPrior(prior, seed, index));
  await runner.reportFailures();
  return {...(collect(runner.runs) as Simulations<Kept<X>>), ...(names && {names})};
}
