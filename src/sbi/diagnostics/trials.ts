import * as tf from '@tensorflow/tfjs-core';
import type {NestedNumbers} from '../../core/data';
import {checkOptions, refuse} from '../../core/options';
import {CONTROLS, Reporter, type Controls} from '../../core/progress';
import {Rng} from '../../core/random/rng';
import {resolveSeed} from '../../core/random/seed';
import {readPairs, readPoints, type SimulationData} from '../data/input';
import {rowOf, toRows} from '../data/tables';
import {checkRows} from '../sample-options';
import {warner, type Warn, type WarningOptions} from '../../core/warnings';

/** What the checks need of a posterior. Any object of this form will do. */
export interface Sampler {
  sample(x: never, options: {count: number; seed: number}): number[][] | Promise<number[][]>;
}

export interface CheckOptions extends Controls, WarningOptions {
  /** Posterior draws for each simulation. Default 100. */
  samples?: number;
  seed?: number;
}

/** One simulation, with draws from its posterior. */
interface Trial {
  index: number;
  truth: number[];
  x: NestedNumbers;
  draws: number[][];
}

const MIN_TRIALS = 10;

/** Draws from the posterior of each simulation in turn. */
export class Trials {
  private readonly warnings: string[] = [];
  /** For the posterior's warnings, which are gathered into one. */
  readonly onWarning: Warn = (message) => void this.warnings.push(message);

  private constructor(
    private readonly where: string,
    private readonly options: CheckOptions,
    readonly theta: number[][],
    private readonly xAt: (index: number) => NestedNumbers,
    readonly samples: number,
    readonly rng: Rng,
  ) {}

  static async read(
    where: string,
    data: SimulationData,
    options: CheckOptions,
    more: string[] = [],
  ) {
    checkOptions(where, options, ['samples', 'seed', ...more, ...CONTROLS]);
    const samples = checkRows(where, 'samples', options.samples ?? 100);
    const rng = new Rng(resolveSeed(where, options.seed), where);
    const {theta, x, shape} = await readPairs(where, data, warner(where, options));
    if (theta.shape[0] < MIN_TRIALS) {
      throw new Error(
        `${where}: the check needs at least ${MIN_TRIALS} simulations, got ${theta.shape[0]}.`,
      );
    }
    const xAt = (i: number) => tf.util.toNestedArray(shape, rowOf(x, i) as unknown as Float32Array);
    return new Trials(
      where,
      options,
      toRows(theta),
      xAt as (i: number) => NestedNumbers,
      samples,
      rng,
    );
  }

  async map<T>(posterior: Sampler, score: (trial: Trial) => T | Promise<T>): Promise<T[]> {
    const {where, options, theta, samples: count, onWarning} = this;
    if (typeof posterior?.sample !== 'function') {
      refuse(where, 'the posterior', 'an object with a sample method', posterior);
    }
    const reporter = new Reporter(where, options);
    const scores: T[] = [];
    for (const [index, truth] of theta.entries()) {
      const x = this.xAt(index);
      const request = {count, seed: this.rng.seed(), signal: options.signal, onWarning};
      const drawn = await posterior.sample(x as never, request);
      const draws = toRows(readPoints(where, "the posterior's draws", drawn, truth.length));
      if (draws.length !== count)
        refuse(where, "the number of the posterior's draws", `${count}`, draws.length);
      scores.push(await score({index, truth, x, draws}));
      await reporter.report({stage: 'checking', done: scores.length, total: theta.length});
    }
    // Now and then a fresh simulation is stranger than all that were trained on.
    if (this.warnings.length > 1 + 0.02 * theta.length) {
      const first = this.warnings[0];
      warner(
        where,
        options,
      )(`the posterior gave ${this.warnings.length} warnings. The first: ${first}`);
    }
    return scores;
  }

  /** How many of `values` lie below `own`. Ties are broken at random. */
  rank(own: number, values: readonly number[]): number {
    const ties = values.filter((value) => value === own).length;
    return values.filter((value) => value < own).length + this.rng.integer(ties + 1);
  }

  /** Spreads a rank over its share of [0, 1], so that uniform ranks become exactly uniform values. */
  spread(rank: number): number {
    return (rank + this.rng.uniform()) / (this.samples + 1);
  }
}
