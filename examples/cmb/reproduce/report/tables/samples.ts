// Table VI.
import {LEVELS} from '../../../scores';
import {PRIOR} from '../../../sky/cosmology';
import {TABLE_VI} from '../../paper';
import {cell, nameOf, phraseOf, type Run} from '../../plan';
import {PRESETS} from '../../presets';
import type {Results} from '../../results';
import {count, fixed, LEVEL_NAMES, list, percent, percents, sentences} from '../format';
import {outcomeOf, type Section} from '../section';
import {coverageError} from '../statistics';

const RUNS = [cell('vgg', 'dropout'), cell('alexnet', 'dropout')];

function onMisses(results: Results, run: Run): string {
  const {coverage, maps} = outcomeOf(results, run).draws!;
  const misses = PRIOR.flatMap(({symbol}, i) =>
    LEVELS.flatMap((level, k) => {
      const [ours, theirs] = [coverage[i][k], TABLE_VI[run.network][i][k]];
      const isOff =
        Math.abs(ours - level) > 3 * coverageError([maps], level) ||
        Math.abs(ours - theirs / 100) > 3 * coverageError([maps, PRESETS.paper.held.test], level);
      return isOff ? `${percent(ours)}% for ${symbol} at ${k + 1}σ (${fixed(theirs, 1)})` : [];
    }),
  );
  if (misses.length === 0) return '';
  return `${phraseOf(run)} is over three standard errors from the level or from the paper with ${list(misses)}.`;
}

export function fromSamples(results: Results): Section {
  const draws = RUNS.map((run) => outcomeOf(results, run).draws!);
  const rows = RUNS.flatMap((run, k) =>
    PRIOR.map(({symbol}, i) => [
      nameOf(run),
      symbol,
      ...percents(draws[k].coverage[i], TABLE_VI[run.network][i]),
    ]),
  );
  const misses = sentences(RUNS.map((run) => onMisses(results, run)));
  return {
    title: 'Table VI: coverage from samples',
    text: [
      `Each interval is the shortest that holds its share of a parameter’s draws, on ${count(draws[0].maps)} test maps. ` +
        'Both networks are first seeds from Table I, calibrated after training. The paper calibrates AlexNet by its rate.',
      misses &&
        `${misses} One factor scales the whole covariance, so it cannot narrow one parameter and widen another.`,
    ],
    table: [['', 'parameter', ...LEVEL_NAMES], ...rows],
  };
}
