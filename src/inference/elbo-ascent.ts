import {deviation} from 'd3-array';
import type {Progress} from '../core/progress';
import {dot} from '../core/math/linalg';
import {LOG_TWO_PI} from '../core/math/special';
import {average} from '../core/math/statistics';
import type {Rng} from '../core/random/rng';
import {addScaled} from './factor';
import type {Task} from './lockstep';
import type {Start} from './start';
import {VariationalGaussian} from './variational-gaussian';

export interface Ascent {
  isFullRank: boolean;
  steps: number;
  learningRate: number;
}

export interface Fit {
  gaussian: VariationalGaussian;
  /** An estimate from each step whose draws had a finite density. */
  elboTrace: number[];
  /** Whether the gradient averaged to zero, and the ELBO stayed level, over the second half. */
  converged: boolean;
}

/** Whitened gradients have no units, so these mean the same for every target. */
const SMALL_GRADIENT = 0.1;
const TOLERANCE = 0.05;
const STANDARD_ERRORS = 5;
const LARGEST_SHEAR = 0.5;

/** Adam, whose steps shrink with gradients that are already small, and a record of those. */
class Climber {
  private count = 0;
  private readonly momentum: Float64Array;
  private readonly power: Float64Array;
  private readonly record: {count: number; sum: Float64Array; squares: Float64Array};

  constructor(size: number) {
    this.momentum = new Float64Array(size);
    this.power = new Float64Array(size);
    this.record = {count: 0, sum: new Float64Array(size), squares: new Float64Array(size)};
  }

  step(gradient: Float64Array, rate: number): Float64Array {
    const forgetting = Math.max(0.01, 1 / ++this.count);
    return gradient.map((slope, i) => {
      this.momentum[i] += 0.1 * (slope - this.momentum[i]);
      this.power[i] += forgetting * (slope * slope - this.power[i]);
      return (rate * this.momentum[i]) / (Math.sqrt(this.power[i]) + SMALL_GRADIENT);
    });
  }

  note(gradient: Float64Array): void {
    this.record.count++;
    gradient.forEach((slope, i) => {
      this.record.sum[i] += slope;
      this.record.squares[i] += slope * slope;
    });
  }

  isLevel(): boolean {
    const {count, sum, squares} = this.record;
    return sum.every((total, i) => {
      const error = Math.sqrt(Math.max(squares[i] - (total * total) / count, 0)) / count;
      return Math.abs(total / count) < TOLERANCE + STANDARD_ERRORS * error;
    });
  }
}

interface Estimate {
  elbo: number;
  /** The parts of the whitened gradient that are even and odd in the noise: they move mean and L. */
  even: Float64Array;
  odd: Float64Array;
}

/** From the pair of draws mean ± L · noise; undefined if the density of either is not finite. */
function* estimate(gaussian: VariationalGaussian, noise: Float64Array): Task<Estimate | undefined> {
  const up = yield gaussian.at(noise);
  const down = yield gaussian.at(noise, -1);
  const logQ = -0.5 * (dot(noise, noise) + noise.length * LOG_TWO_PI) - gaussian.logDeterminant();
  const whiten = (sign: number) =>
    gaussian.factor.transposedTimes(addScaled(up.gradient, sign, down.gradient)).map((g) => g / 2);
  // Adding the noise differentiates ln q along the path alone, so the estimate's variance vanishes
  // as q nears the target (Roeder, Wu and Duvenaud 2017).
  const [even, odd] = [whiten(1), addScaled(whiten(-1), 1, noise)];
  const elbo = (up.value + down.value) / 2 - logQ;
  return Number.isFinite(elbo + dot(even, even) + dot(odd, odd)) ? {elbo, even, odd} : undefined;
}

/** Compares the last two quarters. Only this sees correlations that are still being learnt. */
function isRising(trace: number[]): boolean {
  const count = Math.floor(trace.length / 4);
  const [before, after] = [trace.slice(-2 * count, -count), trace.slice(-count)];
  const error = Math.hypot(deviation(before) ?? 0, deviation(after) ?? 0) / Math.sqrt(count);
  return average(after) - average(before) > TOLERANCE + STANDARD_ERRORS * error;
}

/**
 * Maximises the ELBO by stochastic gradient ascent. Steps are taken in the coordinates that the
 * current Gaussian whitens, so neither units nor correlations slow them. The rate decays, and the
 * second half of the iterates is averaged.
 */
export function* ascend(start: Start, settings: Ascent, rng: Rng, progress: Progress): Task<Fit> {
  const {isFullRank, steps, learningRate} = settings;
  const size = start.scales.length;
  const [current, averaged] = [0, 1].map(
    () => new VariationalGaussian(start.point.position.slice(), start.scales, isFullRank),
  );
  const [location, width] = [new Climber(size), new Climber(size)];
  const elboTrace = [];
  for (let step = 0, kept = 0; step < steps; step++, progress.done++) {
    const noise = start.scales.map(() => rng.normal());
    const found = yield* estimate(current, noise);
    if (!found) continue;
    const {elbo, even, odd} = found;
    const stretch = odd.map((slope, i) => slope * noise[i]);
    const left = 1 - step / steps;
    // The mean's gradient is the less noisy, and under mean field it has narrow valleys to follow.
    current.shift(location.step(even, learningRate * left));
    const rate = learningRate * (0.02 + 0.98 * left ** 3);
    current.stretch(width.step(stretch, rate / 2));
    if (isFullRank) {
      // One draw informs D of the D² entries, so the stable rate falls as 1/D.
      const length = Math.sqrt(dot(odd, odd) * dot(noise, noise));
      current.shear(Math.min((20 * rate) / (size + 20), LARGEST_SHEAR / length), odd, noise);
    }
    if (2 * (step + 1) > steps) {
      averaged.approach(current, 1 / ++kept);
      location.note(even);
      width.note(stretch);
    }
    elboTrace.push(elbo);
    progress.logs = {elbo};
  }
  const converged = location.isLevel() && width.isLevel() && !isRising(elboTrace);
  return {gaussian: averaged, elboTrace, converged};
}
