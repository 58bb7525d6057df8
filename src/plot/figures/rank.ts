import {bisectRight, range as sequence} from 'd3-array';
import type {Data} from '../../core/data';
import {checkCount, checkOptions, refuse} from '../../core/options';
import {figure, FIGURE_OPTIONS, type Chart, type FigureOptions} from '../svg/figure';
import {checkObject, readColumns, readLabels} from '../input/data';
import type {Entry} from '../svg/legend';
import {clamp} from '../range';
import {HISTOGRAM, REFERENCE} from '../svg/style';
import type {XY} from '../svg/element';

export interface RankOptions extends FigureOptions {
  /** One per parameter. Default: the result's `names`, or θ₁, θ₂, ... */
  labels?: readonly string[];
  /** Default: one for every 20 simulations, from 5 to 20, and at most one per rank. */
  bins?: number;
}

const WHERE = 'rankPlot';
const MAX_BINS = 1000;
const BAND = {fill: '#d9dde1'};

/** The smallest k with P(X ≤ k) ≥ p, for X binomial. */
export function binomialQuantile(p: number, trials: number, chance: number): number {
  let logMass = trials * Math.log1p(-chance);
  for (let k = 0, total = 0; k < trials; k++) {
    total += Math.exp(logMass);
    if (total >= p) return k;
    logMass += Math.log(((trials - k) / (k + 1)) * (chance / (1 - chance)));
  }
  return trials;
}

/**
 * Rank histograms of simulation-based calibration (Talts et al. 2018), as SVG text. They are flat
 * for a right posterior, ∪-shaped for one too narrow, ∩-shaped for one too wide, and sloped for a
 * biased one. Each bin of a right posterior stays in the grey band with probability 99%.
 *
 * @param result from `sbi.sbc`: `ranks` is `[count][D]`, each from 0 to `samples`.
 */
export function rankPlot(
  result: {ranks: Data; samples: number; names?: readonly string[]},
  options: RankOptions = {},
): string {
  checkOptions(WHERE, options, [...FIGURE_OPTIONS, 'labels', 'bins']);
  checkObject(WHERE, 'the result', result, ['ranks', 'samples']);
  const possible = checkCount(WHERE, 'samples', result.samples) + 1;
  const columns = readColumns(WHERE, 'ranks', result.ranks);
  const invalid = columns
    .flat()
    .find((rank) => !Number.isInteger(rank) || rank < 0 || rank >= possible);
  if (invalid !== undefined)
    refuse(WHERE, 'each rank', `an integer from 0 to ${possible - 1}`, invalid);
  const count = columns[0].length;
  const most = Math.min(possible, MAX_BINS);
  const bins = options.bins ?? Math.min(clamp(Math.round(count / 20), [5, 20]), most);
  if (checkCount(WHERE, 'bins', bins) > most) refuse(WHERE, 'bins', `at most ${most}`, bins);

  // Bins can differ by one rank in width, so each count is divided by what that bin expects.
  const edges = sequence(bins + 1).map((k) => Math.round((k * possible) / bins));
  const chances = sequence(bins).map((k) => (edges[k + 1] - edges[k]) / possible);
  const steps = (counts: number[]) =>
    counts.flatMap((n, k) =>
      [k, k + 1].map((at): XY => [edges[at] - 0.5, n / (count * chances[k])]),
    );
  const [floor, ceiling] = [0.005, 0.995].map((p) =>
    steps(chances.map((chance) => binomialQuantile(p, count, chance))),
  );
  const histograms = columns.map((ranks) => {
    const counts = chances.map(() => 0);
    for (const rank of ranks) counts[bisectRight(edges, rank) - 1]++;
    return steps(counts);
  });
  const highest = [...ceiling, ...histograms.flat()].reduce((top, [, y]) => Math.max(top, y), 0);

  const labels = readLabels(WHERE, options.labels ?? result.names, columns.length, 'θ');
  const charts = labels.map((label, i): Chart => ({
    x: {label: `Rank of ${label}`, kind: 'integer', range: [-0.5, possible - 0.5]},
    y: {label: 'Count / expected', range: [0, 1.08 * highest]},
    draw: (panel) => [
      panel.between(ceiling, floor, BAND),
      panel.shape([[[-0.5, 0], ...histograms[i], [possible - 0.5, 0]]], HISTOGRAM),
      panel.rule('y', 1, REFERENCE),
    ],
  }));
  const legend: Entry[] = [{label: '99% range of uniform ranks', mark: 'area', style: BAND}];
  return figure(WHERE, options, {
    charts,
    legend,
    panel: charts.length > 1 ? [220, 160] : [340, 220],
  });
}
