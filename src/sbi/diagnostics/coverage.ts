import type {Data} from '../../core/data';
import {readLevels, refuse} from '../../core/options';
import {measureScale} from '../../core/math/scale';
import {sumOf} from '../../core/math/statistics';
import {readBounds, wrap} from '../../core/parameters';
import {readPoints, type SimulationData} from '../data/input';
import {toRows} from '../data/tables';
import type {WarningOptions} from '../../core/warnings';
import {Trials, type CheckOptions, type Sampler} from './trials';
import {FALSE_ALARMS, uniformityPValue} from './uniformity';

export interface CoverageOptions extends CheckOptions {
  /** The credible levels to report. Default 0.05, 0.1, …, 0.95. */
  levels?: readonly number[];
}

export interface TarpOptions extends CoverageOptions {
  /**
   * `[simulations][D]`: the centre of each simulation's balls. It may depend on x, but not on θ. By
   * default it is another simulation's θ, which cannot expose a posterior that ignores x.
   */
  references?: Data;
}

/** `reliabilityPlot` draws it. */
export interface CoverageResult {
  expected: number[];
  /** The share of simulations whose true θ lay in the region of each level. */
  observed: number[];
  /** The largest |observed − expected|. */
  maxGap: number;
  /** Of the test that coverage is right at all levels at once. */
  pValue: number;
  /** A right posterior passes 99 times in 100. */
  passed: boolean;
}

const DEFAULT_LEVELS = Array.from({length: 19}, (_, i) => (i + 1) / 20);

/** @param credibilities the level of the smallest region that holds each true θ. */
function summarize(expected: number[], credibilities: number[]): CoverageResult {
  const observed = expected.map(
    (level) => credibilities.filter((value) => value <= level).length / credibilities.length,
  );
  const maxGap = Math.max(...observed.map((share, i) => Math.abs(share - expected[i])));
  const pValue = uniformityPValue(credibilities);
  return {expected, observed, maxGap, pValue, passed: pValue > FALSE_ALARMS};
}

/**
 * Tests of accuracy with random points (Lemos et al. 2023): the coverage of balls round a reference
 * point, with each parameter measured in its standard deviations. It needs only draws.
 *
 * @param data fresh simulations from the prior, which the posterior was not trained on.
 */
export async function tarp(
  posterior: Sampler,
  data: SimulationData,
  options: TarpOptions = {},
): Promise<CoverageResult> {
  const where = 'tarp';
  const trials = await Trials.read(where, data, options, ['levels', 'references']);
  const levels = readLevels(where, options.levels ?? DEFAULT_LEVELS);
  const {theta, rng} = trials;
  const another = (i: number) => theta[(i + 1 + rng.integer(theta.length - 1)) % theta.length];
  const references = options.references
    ? toRows(await readPoints(where, 'references', options.references, theta[0].length))
    : theta.map((_, i) => another(i));
  if (references.length !== theta.length) {
    refuse(
      where,
      'the number of references',
      `${theta.length}, one for each simulation`,
      references.length,
    );
  }
  const stds = theta[0].map((_, j) => measureScale(theta.map((row) => row[j])).std || 1);
  const {bounds, periodic} = posterior?.parameters ?? {};
  const halves = readBounds(where, bounds, stds.length).map(([low, high]) => (high - low) / 2);
  const gap = (step: number, j: number) =>
    periodic?.[j] ? wrap(step, [-halves[j], halves[j]]) : step;
  const credibilities = await trials.map(posterior, ({index, truth, draws}) => {
    const distance = (point: number[]) =>
      sumOf(point, (value, j) => (gap(value - references[index][j], j) / stds[j]) ** 2);
    return trials.spread(trials.rank(distance(truth), draws.map(distance)));
  });
  return summarize(levels, credibilities);
}

interface Density {
  logProb(thetas: number[][], x: never, options: WarningOptions): number[] | Promise<number[]>;
}

/**
 * The expected coverage of highest-density regions (Hermans et al. 2022). Observed below expected
 * means overconfident. The density need not be normalised.
 *
 * @param data fresh simulations from the prior, which the posterior was not trained on.
 */
export async function expectedCoverage(
  posterior: Sampler & Density,
  data: SimulationData,
  options: CoverageOptions = {},
): Promise<CoverageResult> {
  const where = 'expectedCoverage';
  const trials = await Trials.read(where, data, options, ['levels']);
  const levels = readLevels(where, options.levels ?? DEFAULT_LEVELS);
  if (typeof posterior?.logProb !== 'function') {
    refuse(where, 'the posterior', 'an object with sample and logProb methods', posterior);
  }
  const credibilities = await trials.map(posterior, async ({truth, x, draws}) => {
    // Sampling has given this observation's warnings already.
    const values = await posterior.logProb([truth, ...draws], x as never, {onWarning() {}});
    if (values?.length !== draws.length + 1 || values.some(Number.isNaN)) {
      refuse(where, "the posterior's logProb", 'a number for each row of thetas', values);
    }
    const [own, ...others] = values.map((value) => -value);
    return trials.spread(trials.rank(own, others));
  });
  return summarize(levels, credibilities);
}
