import {trianglePlot} from 'tfjs-bayes/plot';
import {PAPER_BEST, scoreCells, scoreNames, table} from '../cli/print';
import {LABELS, physicalGaussian, physicalValues, PRIOR} from '../sky/cosmology';
import {score} from '../training';
import type {Name} from './command';
import {distance} from './distance';
import {ESTIMATORS, type Outcome} from './run';

/** The scores as data and as text, and every estimator's posterior for the first test map. */
export function report(outcomes: Map<Name, Outcome>, targets: number[][]) {
  const exact = outcomes.get('exact');
  const scores = [...outcomes].map(([name, {test, trainingSeconds, scale}]) => ({
    name,
    maps: test.mean.length,
    ...score(test, targets.slice(0, test.mean.length)),
    fromExact: exact && name !== 'exact' ? distance(test, exact.test) : undefined,
    trainingSeconds,
    scale,
  }));
  const text = table([
    ['', 'maps', ...scoreNames(scores[0]), ...Object.keys(scores[0].fromExact ?? {})],
    ["the paper's best", '10000', ...PAPER_BEST],
    ...scores.map((row) => [
      ...[ESTIMATORS[row.name].label, String(row.maps), ...scoreCells(row)],
      ...Object.values(row.fromExact ?? {}).map((value) => value.toFixed(2)),
    ]),
  ]);

  const posteriors = [...outcomes].map(([name, {firstMap}]) => {
    const look = {label: ESTIMATORS[name].label, filled: name === 'exact'};
    if ('samples' in firstMap) return {...look, samples: firstMap.samples.map(physicalValues)};
    return {...look, ...physicalGaussian(firstMap)};
  });
  // The filled contours go underneath.
  const figure = trianglePlot(posteriors.reverse(), {
    labels: LABELS,
    truth: physicalValues(targets[0]),
    bounds: PRIOR.map(({low, high}) => [low, high]),
  });
  return {scores, text, figure};
}
