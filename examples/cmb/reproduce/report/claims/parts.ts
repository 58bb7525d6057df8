// Claims on the aleatoric and the epistemic part of the uncertainty.
import {cell, CELLS, phraseOf, planOf, type Run} from '../../plan';
import type {Preset} from '../../presets';
import type {Results} from '../../results';
import {fixed, fromTo} from '../format';
import {ALEATORIC, EPISTEMIC, type Measure} from '../measures';
import {outcomeOf} from '../section';
import {difference, overSeeds, reachOf, single} from '../statistics';
import {passesOf} from '../sweeps';
import {UNKNOWN, verdictOf, type Row} from './verdict';

/** Parts within this factor are about the same. */
const SAME = 1.25;
/** A smaller change with the number of maps counts as none. */
const STEADY = 0.15;
/** In fewer passes a network is limited by its steps, not by its data. */
const MIN_PASSES = 10;

export const rule = (preset: Preset) =>
  `Aleatoric parts are the same if the interval of every ratio lies within a factor of ${SAME}, and differ if a widened one lies beyond it. ` +
  'Their sameness counts only if the control, the epistemic parts, differ by that test. ' +
  `With more maps the epistemic part must fall by ${100 * STEADY}%, while the aleatoric part moves by less than that share, or by under a third of that fall. ` +
  'A change counts only beyond two standard errors, by the spread of Table I’s seeds. ' +
  `This takes runs of at least ${MIN_PASSES} passes over the maps, and these make ${fixed(passesOf(preset, 'sweep'), 1)}.`;

function compare(results: Results, {of}: Measure) {
  const parts = CELLS.map((run) => overSeeds(results, run, of));
  const gaps = parts.flatMap((a, i) => parts.slice(0, i).map((b) => difference(a, b)));
  return {
    values: parts.map(({value}) => Math.exp(value)),
    areSame: gaps.every((gap) => Math.abs(gap.value) + reachOf(gap) < Math.log(SAME)),
    differ: gaps.some((gap) => Math.abs(gap.value) - reachOf(gap, gaps.length) > Math.log(SAME)),
  };
}

function sameAleatoric(results: Results): Row {
  const [own, control] = [ALEATORIC, EPISTEMIC].map((part) => compare(results, part));
  return [
    'The aleatoric part is the same for every method and architecture',
    verdictOf(own.areSame && control.differ, own.differ),
    `After calibration it spans ${fromTo(own.values, 3)}, and the epistemic part ${fromTo(control.values, 3)}`,
  ];
}

function moreData(results: Results, runs: Run[]): Row {
  const [most, fewest] = [runs[0], runs.at(-1)!].map((run) => outcomeOf(results, run));
  const [epistemic, aleatoric] = [EPISTEMIC, ALEATORIC].map(({of}) => {
    const like = cell(runs[0].network, runs[0].method);
    const [from, to] = [fewest, most].map((outcome) => single(results, of(outcome), like, of));
    const {value, error} = difference(to, from);
    const fall = Math.exp(from.value) - Math.exp(to.value);
    return {fall, ratio: Math.exp(value), isClear: Math.abs(value) > 2 * error};
  });
  const isSteady =
    Math.abs(aleatoric.ratio - 1) < STEADY || 3 * Math.abs(aleatoric.fall) < epistemic.fall;
  const verdict = verdictOf(
    isSteady && epistemic.isClear && epistemic.ratio < 1 - STEADY,
    (!isSteady && aleatoric.isClear) || (epistemic.isClear && epistemic.ratio > 1 + STEADY),
  );
  return [
    `Only the epistemic part shrinks with data: ${phraseOf(runs[0])}`,
    passesOf(results.preset, 'sweep') >= MIN_PASSES ? verdict : UNKNOWN,
    `From ${100 * runs.at(-1)!.share}% to 100% of the maps, after calibration: ` +
      `epistemic × ${fixed(epistemic.ratio, 2)}, aleatoric × ${fixed(aleatoric.ratio, 2)}`,
  ];
}

export const parts = (results: Results): Row[] => [
  sameAleatoric(results),
  ...planOf(results.preset).sizes.map((runs) => moreData(results, runs)),
];
