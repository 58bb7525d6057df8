// Table I.
import {max, mean, sort} from 'd3-array';
import {TABLE_I} from '../../paper';
import {cell, CELLS, METHODS, nameOf, NETWORKS, phraseOf} from '../../plan';
import type {Method, Network, Run} from '../../plan';
import type {Results} from '../../results';
import {beside, fixed, list, sentences, withSpread} from '../format';
import {limitOf, PAPER_SKY} from '../limits';
import {outcomesOf} from '../measures';
import {outcomeOf, type Section} from '../section';
import {difference, overSeeds, reachOf} from '../statistics';
import {COLUMNS, SCALE, type Column} from './columns';

const SHARED = COLUMNS.slice(0, 2);
const theirs = ({network, method}: Run) => TABLE_I[network][method];
const ours = (results: Results, run: Run, {of}: Column) => mean(outcomesOf(results, run), of)!;

function onSize({preset: {sky}}: Results): string {
  if (sky.field === PAPER_SKY.field) return '';
  const [here, there] = [sky, PAPER_SKY].map(limitOf);
  return (
    `The comparison is not like for like. Our ${sky.size}² maps of ${sky.field}° have ${fixed(100 * here.area, 0)}% of the area of the paper’s, and so of the information. ` +
    `No estimator can do much better on them than a summed MSE of ${fixed(here.summedMse, 3)} and an NLL of ${fixed(here.nll, 1)}. ` +
    `On the paper’s maps those limits are ${fixed(there.summedMse, 3)} and ${fixed(there.nll, 1)}.`
  );
}

function onScores(results: Results, column: Column, i: number): string {
  // The paper prints two decimals.
  const worse = CELLS.filter((run) => ours(results, run, column) > theirs(run)[i] + 0.005);
  if (worse.length === 0)
    return `Our ${column.name} is no higher than the paper’s for any network.`;
  if (worse.length === CELLS.length)
    return `Our ${column.name} is above the paper’s for every network.`;
  return `Our ${column.name} is above the paper’s for ${list(worse.map(phraseOf))}, and no higher for the rest.`;
}

function onOrder(results: Results, network: Network): string {
  const cells = CELLS.filter((run) => run.network === network);
  const order = (value: (run: Run) => number) =>
    sort(cells, value)
      .map(({method}) => METHODS[method])
      .join(', ');
  const orders = SHARED.map((column, i) => {
    const here = order((run) => ours(results, run, column));
    const there = order((run) => theirs(run)[i]);
    return (
      here !== there &&
      `By ${column.name}, our order on ${NETWORKS[network]} from the best is ${here}, and the paper’s is ${there}.`
    );
  });
  const flipout = cell(network, 'flipout');
  const nllOf = (run: Run) => overSeeds(results, run, COLUMNS[1].of);
  const ruledOut = cells.flatMap((rival) => {
    const lead = difference(nllOf(rival), nllOf(flipout));
    const printed = theirs(rival)[1] - theirs(flipout)[1];
    const isLess = rival.method !== 'flipout' && lead.value + reachOf(lead) < printed;
    return isLess ? `${fixed(printed, 2)} over ${METHODS[rival.method]}` : [];
  });
  return sentences([
    ...orders,
    ruledOut.length > 0 &&
      `On ${NETWORKS[network]}, our 95% intervals rule out a lead in NLL for Flipout as large as the paper’s ${list(ruledOut)}.`,
  ]);
}

function onArchitectures(results: Results): string {
  const swapped = (Object.keys(METHODS) as Method[]).filter((method) => {
    const vggWins = (nll: (run: Run) => number) =>
      nll(cell('vgg', method)) < nll(cell('alexnet', method));
    return vggWins((run) => ours(results, run, COLUMNS[1])) !== vggWins((run) => theirs(run)[1]);
  });
  const gaps = (['reparam', 'dropout'] as const).map((method) => {
    const gap = (nll: (run: Run) => number) =>
      fixed(Math.abs(nll(cell('vgg', method)) - nll(cell('alexnet', method))), 2);
    const here = gap((run) => ours(results, run, COLUMNS[1]));
    return `${here} (${gap((run) => theirs(run)[1])}) for ${METHODS[method]}`;
  });
  return sentences([
    swapped.length > 0 &&
      `By NLL, VGG and AlexNet are the other way round from the paper for ${list(swapped.map((method) => METHODS[method]))}.`,
    `The paper finds that RT and Dropout depend strongly on the architecture. The gap in NLL between the two architectures is ${list(gaps)}.`,
  ]);
}

function onDraws(results: Results): string {
  if (!results.preset.study) return '';
  const columns = COLUMNS.map((column) => {
    const cells = CELLS.map((run) => {
      const outcome = outcomeOf(results, run);
      const move = column.of({...outcome, ...outcome.twiceTheDraws!}) - column.of(outcome);
      const shown = ours(results, run, column);
      return {move, changes: fixed(shown, column.digits) !== fixed(shown + move, column.digits)};
    });
    const most = max(cells, ({move}) => Math.abs(move))!;
    return {
      most: `${fixed(most, column.digits + 1)} under “${column.name}”`,
      changed: cells.filter(({changes}) => changes).length,
    };
  });
  const changed = columns.flatMap(({changed}, i) =>
    changed > 0 ? `${changed} under “${COLUMNS[i].name}”` : [],
  );
  const {samples} = results.preset;
  return (
    `Each network’s first seed was scored again with ${2 * samples} draws of the weights in place of ${samples}, and the same s. ` +
    `Its figures moved by at most ${list(columns.map(({most}) => most))}. If the other seeds moved as far, ` +
    (changed.length > 0
      ? `some of the ${CELLS.length} means in a column would print differently: ${list(changed)}.`
      : 'no digit of any mean here would change.')
  );
}

export function performance(results: Results): Section {
  const columns = [...COLUMNS, SCALE];
  const rows = CELLS.map((run) => {
    const printed = theirs(run).map((value) => fixed(value, 2));
    const seeds = outcomesOf(results, run);
    return [
      nameOf(run),
      ...columns.map(({of, digits}, i) => beside(withSpread(seeds.map(of), digits), printed[i])),
    ];
  });
  const seeds = outcomesOf(results, cell('vgg', 'flipout')).length;
  return {
    title: 'Table I: performance',
    text: [
      `A figure with ± is the mean and the standard deviation of ${seeds} seeds. Rates are ${100 * cell('vgg', 'dropout').knob}%, and ρ has no penalty, ` +
        'where the paper shows the best of its settings.',
      onSize(results),
      sentences([
        ...SHARED.map((column, i) => onScores(results, column, i)),
        'The orders that follow are those of the means, so two methods that lie within each other’s spread may be tied.',
      ]),
      ...(Object.keys(NETWORKS) as Network[]).map((network) => onOrder(results, network)),
      onArchitectures(results),
      onDraws(results),
    ],
    table: [['', ...columns.map(({name}) => name)], ...rows],
  };
}
