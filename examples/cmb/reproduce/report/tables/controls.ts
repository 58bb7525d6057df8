import {cell, nameOf, NETWORKS, planOf, type Network} from '../../plan';
import type {Results} from '../../results';
import {withSpread} from '../format';
import {EARLY_NLL, outcomesOf} from '../measures';
import type {Section} from '../section';
import {COLUMNS} from './columns';

export const CHANGES = {
  fixedPrior: 'a fixed prior',
  randomHead: 'a Flipout last layer',
  noRenorm: 'no normalization',
  paperRenorm: 'renormalization on Ioffe’s schedule',
};

export function controls(results: Results): Section | undefined {
  const {controls: runs} = planOf(results.preset);
  if (runs.length === 0) return undefined;
  const columns = [...COLUMNS, {name: 'early NLL', digits: 2, of: EARLY_NLL.of}];
  const rows = (Object.keys(NETWORKS) as Network[])
    .flatMap((name) => [cell(name, 'flipout'), ...runs.filter(({network}) => network === name)])
    .map((run) => [
      nameOf(run),
      run.variant ? CHANGES[run.variant] : 'none',
      ...columns.map(({of, digits}) => withSpread(outcomesOf(results, run).map(of), digits)),
    ]);
  return {
    title: 'The controls',
    text:
      'Each control changes one of the paper’s choices, which the paper says are better but gives no figures for. ' +
      'The paper credits batch normalization and renormalization together, and we judge each against no normalization. ' +
      'The first is our usual VGG, whose statistics freeze. The second follows Ioffe (2017), and moves by steps from each batch’s statistics to their running averages. ' +
      'The early NLL is the median on the training maps over the first half of training.',
    table: [['', 'change', ...columns.map(({name}) => name)], ...rows],
  };
}
