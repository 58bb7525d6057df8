import * as tf from '@tensorflow/tfjs-core';
import {formatShape, readTable, type Data, type NestedNumbers} from '../core/data';
import {checkOptions, refuse, show} from '../core/options';
import {CONTROLS, Reporter, type Controls} from '../core/progress';
import {Rng} from '../core/random/rng';
import {resolveSeed} from '../core/random/seed';
import {hasNonFinite} from './data/input';
import {checkPrior, type Prior, type Random} from './priors';
import {checkRows} from './sample-options';
import {warner, type WarningOptions} from '../core/warnings';

/** Makes one x from one θ. A returned tensor is read and disposed; a number counts as `[x]`. */
export type Simulator<X = Data | number> = (theta: number[], rng: Random) => X | Promise<X>;

export interface SimulateOptions extends Controls, WarningOptions {
  /** The number of runs, failed ones included. */
  count: number;
  seed?: number;
}

export interface Simulations<X = NestedNumbers> {
  /** `[N][D]`. */
  theta: number[][];
  /** `x[i]` was made from `theta[i]`. */
  x: X[];
  /** The number of runs that threw or gave a value that is not finite. They are left out above. */
  failed: number;
  /** Where those runs were, and what went wrong. */
  failures: {theta: number[]; reason: string}[];
}

/** The form in which a simulator's output is kept: plain nested arrays. */
type Kept<X> = X extends number | ArrayLike<number>
  ? number[]
  : X extends tf.Tensor
    ? NestedNumbers
    : X;

/** A simulator that fails so often before it first succeeds is taken to be broken. */
const GIVE_UP_AFTER = 1000;

async function run(simulator: Simulator, theta: number[], rng: Random) {
  try {
    const output = await simulator([...theta], rng);
    const x = output instanceof tf.Tensor ? await output.array() : output;
    if (output instanceof tf.Tensor) output.dispose();
    if (hasNonFinite(x)) return {reason: 'it returned NaN or Infinity'};
    return {x: typeof x === 'number' ? [x] : x};
  } catch (cause) {
    return {
      reason: `it threw ${cause instanceof Object && 'message' in cause ? cause : show(cause)}`,
      cause,
    };
  }
}

/**
 * Draws `count` parameter vectors from the prior and runs the simulator on each, one at a time.
 *
 * Run i depends on `seed` and i alone, so a larger `count` extends a smaller one. Runs that throw or
 * return NaN or Infinity are left out, counted in `failed` and reported in one warning.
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
  checkPrior(where, prior);
  if (typeof simulator !== 'function') refuse(where, 'the simulator', 'a function', simulator);
  checkOptions(where, options, ['count', 'seed', ...CONTROLS]);
  const total = checkRows(where, 'count', options.count);
  const seed = resolveSeed(where, options.seed);
  const warn = warner(where, options);
  const reporter = new Reporter(where, options);

  const data: Simulations<Kept<X>> = {theta: [], x: [], failed: 0, failures: []};
  let firstShape: string | undefined;
  for (let i = 0; i < total; i++) {
    const rng = new Rng(seed, 'simulate', i);
    const theta = Array.from(prior.sample(rng));
    const {x, reason, cause} = await run(simulator, theta, rng);
    if (reason === undefined) {
      const {values, shape} = readTable(where, `the output of run ${i}`, x);
      if (formatShape(shape) !== (firstShape ??= formatShape(shape))) {
        throw new Error(
          `${where}: run ${i} returned shape ${formatShape(shape)}, but the first returned ` +
            `${firstShape}. Pad or summarise the output to one shape.`,
        );
      }
      data.theta.push(theta);
      data.x.push(tf.util.toNestedArray(shape, values as unknown as Float32Array) as Kept<X>);
    } else if (
      data.failures.push({theta, reason}) === Math.min(total, GIVE_UP_AFTER) &&
      !firstShape
    ) {
      const message = `${where}: all ${i + 1} runs of the simulator failed. At theta = ${show(theta)} ${reason}.`;
      throw new Error(message, {cause});
    }
    await reporter.report({stage: 'simulating', done: i + 1, total});
  }
  data.failed = data.failures.length;
  if (data.failed > 0) {
    const [{theta, reason}] = data.failures;
    warn(
      `${data.failed} of ${total} runs failed and were left out. ` +
        `The first was at theta = ${show(theta)}, where ${reason}.`,
    );
  }
  return data;
}
