// Claims on coverage, before and after calibration.
import {mean} from 'd3-array';
import {LEVELS} from '../../../scores';
import {CELLS, phraseOf, planOf} from '../../plan';
import type {Preset} from '../../presets';
import type {Outcome, Results} from '../../results';
import {fromTo, list, percent} from '../format';
import {outcomesOf, rawCoverage} from '../measures';
import {outcomeOf} from '../section';
import {allowance, coverageError, overSeeds, reachOf} from '../statistics';
import {UNKNOWN, verdictOf, type Row} from './verdict';

/** With a wider interval than this, agreement with 68.3% shows nothing. */
const MAX_REACH = 0.03;
/** The same after calibration, where the validation maps add their own error. */
const MAX_ALLOWANCE = 0.05;
/** A miss refutes calibration only if it is this much more than sampling could explain. */
const SLACK = 0.02;

export const rule = (preset: Preset) =>
  `Coverage at 1σ has a standard error of ${percent(coverageError([preset.held.test]))} points on these test maps. ` +
  'A network is miscalibrated if 68.3% lies outside the interval that its seeds and the maps give it, ' +
  `and calibrated if it lies inside one that reaches ${100 * MAX_REACH} points at most. ` +
  `Calibration works if every network ends within three standard errors at 1σ and 2σ, here ${percent(allowance(preset))} and ${percent(allowance(preset, LEVELS[1]))} points, ` +
  `and some network began outside them. The first may be ${100 * MAX_ALLOWANCE} points at most. It fails if a network misses by ${100 * SLACK} points more.`;

function untuned(results: Results): Row {
  const cells = CELLS.map((run) => {
    const estimate = overSeeds(results, run, rawCoverage);
    const reach = Math.hypot(reachOf(estimate), 2 * coverageError([results.preset.held.test]));
    return {run, reach, value: estimate.value, isOff: Math.abs(estimate.value - LEVELS[0]) > reach};
  });
  const off = cells.filter(({isOff}) => isOff).length;
  const right = cells.filter(({isOff, reach}) => !isOff && reach <= MAX_REACH);
  const points = cells.map(({value}) => 100 * value);
  return [
    'Every network is miscalibrated unless it is tuned',
    verdictOf(off === cells.length, right.length > 0),
    `1σ coverage spans ${fromTo(points, 1)}%, and is clearly off for ${off} of ${cells.length}` +
      (right.length > 0 ? `; it is right for ${list(right.map(({run}) => phraseOf(run)))}` : ''),
  ];
}

/** @param networks holds each network's seeds. */
function afterTraining({preset}: Results, where: string, networks: Outcome[][]): Row {
  const claim = `Calibration after training works ${where}`;
  const coverage = (when: 'uncalibrated' | 'calibrated', k: number) =>
    networks.map((seeds) => mean(seeds, (outcome) => outcome[when].coverage[k].observed)!);
  const [before, after] = (['uncalibrated', 'calibrated'] as const).map((when) =>
    Math.max(
      ...[0, 1].flatMap((k) =>
        coverage(when, k).map(
          (share) => Math.abs(share - LEVELS[k]) - allowance(preset, LEVELS[k]),
        ),
      ),
    ),
  );
  const [first, second] = [0, 1].map((k) => coverage('calibrated', k).map((share) => 100 * share));
  const evidence = `Calibrated coverage spans ${fromTo(first, 1)}% at 1σ and ${fromTo(second, 1)}% at 2σ`;
  if (before <= 0 && after <= 0) return [claim, UNKNOWN, `${evidence}, but none was off before`];
  const isPrecise = allowance(preset) <= MAX_ALLOWANCE;
  return [
    claim,
    verdictOf(isPrecise && after <= 0, after > SLACK),
    isPrecise ? evidence : `${evidence}, on too few maps to confirm it`,
  ];
}

export function coverage(results: Results): Row[] {
  const swept = Object.values(planOf(results.preset).sweeps).flat();
  const cells = CELLS.map((run) => outcomesOf(results, run));
  const settings = swept.map((run) => [outcomeOf(results, run)]);
  return [
    untuned(results),
    afterTraining(results, 'for every method', cells),
    afterTraining(results, 'at every rate and penalty', settings),
  ];
}
