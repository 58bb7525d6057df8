import {trianglePlot} from 'tfjs-bayes/plot';
import type {Name} from '../commands/compare';
import {PAPER_BEST, percent, table} from '../report';
import {score} from '../scores';
import {LABELS, physicalGaussian, physicalValues, PRIOR} from '../sky/cosmology';
import {distance} from './distance';
import type {Outcome} from './estimator';
import {ESTIMATORS} from './run';

export type Outcomes = Map<Name, Outcome>;

export function scoreOutcomes(outcomes: Outcomes, targets: number[][]) {
  const exact = outcomes.get('exact');
  return [...outcomes].map(([name, {test, trainingSeconds, scale}]) => ({
    name,
    maps: test.mean.length,
    ...score(test, targets.slice(0, test.mean.length)),
    fromExact: exact && name !== 'exact' ? distance(test, exact.test) : undefined,
    trainingSeconds,
    scale,
  }));
}

export function formatScores(scores: ReturnType<typeof scoreOutcomes>): string {
  const levels = scores[0].coverage.map(({level}) => `in ${percent(level)}`);
  const rows = scores.map(({name, maps, summedMse, nll, coverage, fromExact}) => [
    ESTIMATORS[name].label,
    String(maps),
    summedMse.toFixed(4),
    nll.toFixed(2),
    ...coverage.map(({observed}) => percent(observed)),
    ...Object.values(fromExact ?? {}).map((value) => value.toFixed(2)),
  ]);
  const distances = Object.keys(scores[0].fromExact ?? {});
  return table([
    ['', 'maps', 'summed MSE', 'NLL', ...levels, ...distances],
    ["the paper's best", '10000', ...PAPER_BEST.map(String)],
    ...rows,
  ]);
}

/** Every estimator's posterior for the first test map, in physical units. */
export function drawFirstMap(outcomes: Outcomes, target: number[]): string {
  const posteriors = [...outcomes].map(([name, {firstMap}]) => {
    const look = {label: ESTIMATORS[name].label, filled: name === 'exact'};
    if ('samples' in firstMap) return {...look, samples: firstMap.samples.map(physicalValues)};
    return {...look, ...physicalGaussian(firstMap)};
  });
  // The filled contours go underneath.
  return trianglePlot(posteriors.reverse(), {
    labels: LABELS,
    truth: physicalValues(target),
    bounds: PRIOR.map(({low, high}) => [low, high]),
  });
}
