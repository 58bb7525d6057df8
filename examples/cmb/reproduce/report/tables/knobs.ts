// Tables II and IV.
import {greatest, pairs, sort} from 'd3-array';
import {LEVELS} from '../../../scores';
import {PRIOR} from '../../../sky/cosmology';
import {COVERAGE} from '../../paper';
import {drops, nameOf, PAPER_KNOBS, phraseOf, planOf, type Run} from '../../plan';
import {PRESETS} from '../../presets';
import type {Results} from '../../results';
import {fixed, knobOf, LEVEL_NAMES, list, percent, percents, sentences} from '../format';
import {rawCoverage} from '../measures';
import {outcomeOf, type Section} from '../section';
import {coverageError} from '../statistics';
import {onOverfitting, survey} from '../sweeps';

/** The paper's coverage in percent, if it used this very setting. */
function theirs({network, method, knob}: Run): number[] | undefined {
  const knobs = drops(method) ? PAPER_KNOBS.alexnetDropout : PAPER_KNOBS.alexnetFlipout;
  return network === 'alexnet' ? COVERAGE[method][knobs.indexOf(knob)] : undefined;
}

/** Guessing the centre of [−1, 1] has an MSE of 1/3. */
const UNLEARNED_MSE = 0.9 / 3;

function onUnlearned(results: Results, run: Run): string | false {
  const {byParameter = []} = outcomeOf(results, run);
  const symbols = byParameter.flatMap(({mse}, i) => (mse > UNLEARNED_MSE ? PRIOR[i].symbol : []));
  return (
    symbols.length > 0 &&
    `At ${knobOf(run)}, ${phraseOf(run)} does hardly better than guessing for ${list(symbols)}.`
  );
}

function onSweep(results: Results, sweep: Run[]): string {
  const {test} = results.preset.held;
  const name = phraseOf(sweep[0]);
  const coverageOf = (run: Run) => rawCoverage(outcomeOf(results, run));
  const {low, high, reaches} = survey(results, sweep);
  const isBracketed = low <= LEVELS[0] && LEVELS[0] <= high;

  const gapOf = (run: Run) => Math.abs(coverageOf(run) - theirs(run)![0] / 100);
  const shared = sweep.filter(theirs);
  const apart = shared.filter(
    (run) => gapOf(run) > 3 * coverageError([test, PRESETS.paper.held.test]),
  );
  const worst = greatest(apart, gapOf);
  const fall = pairs(sort(sweep, ({knob}) => knob)).find(
    ([a, b]) => coverageOf(a) - coverageOf(b) > 3 * coverageError([test, test]),
  );
  return sentences([
    !isBracketed &&
      `The sweep of ${name} does not bracket 68.3%: its regions are too ${low > LEVELS[0] ? 'wide' : 'narrow'} at every setting` +
        (reaches ? ', though the nearest is within sampling error.' : '.'),
    worst &&
      `At 1σ, ${name} differs from the paper by over three standard errors at ${apart.length} of the ${shared.length} settings in common, ` +
        `and most at the setting ${knobOf(worst)}, with ${percent(coverageOf(worst))}% against ${fixed(theirs(worst)![0], 1)}%.`,
    fall &&
      `The coverage of ${name} falls as the setting goes from ${knobOf(fall[0])} to ${knobOf(fall[1])}, where the paper’s tables only rise.`,
    ...sweep.map((run) => onUnlearned(results, run)),
  ]);
}

function bySetting(results: Results, isRate: boolean, about: string): Omit<Section, 'title'> {
  const sweeps = Object.values(planOf(results.preset).sweeps).filter(
    ([{method}]) => drops(method) === isRate,
  );
  const rows = sweeps.flat().map((run) => {
    const {uncalibrated, calibrated} = outcomeOf(results, run);
    const shares = uncalibrated.coverage.map(({observed}) => observed);
    const nlls = [uncalibrated, calibrated].map(({nll}) => fixed(nll, 2));
    return [nameOf(run), knobOf(run), ...percents(shares, theirs(run)), ...nlls];
  });
  return {
    text: [
      sentences([
        about,
        'Coverage is before calibration. The paper’s figures are for AlexNet only, and are shown at the settings that it used.',
        onOverfitting(results.preset),
      ]),
      ...sweeps.map((sweep) => onSweep(results, sweep)),
    ],
    table: [['', isRate ? 'rate' : 'penalty', ...LEVEL_NAMES, 'NLL', 'calibrated NLL'], ...rows],
  };
}

export const byRate = (results: Results): Section => ({
  title: 'Table II: coverage against the drop rate',
  ...bySetting(results, true, 'A higher rate adds noise, and should widen the regions.'),
});

export const byPenalty = (results: Results): Section => ({
  title: 'Table IV: coverage against the penalty on ρ',
  ...bySetting(
    results,
    false,
    'Since ρ is negative, an L2 penalty on it raises the noise in the weights, and should widen the regions. ' +
      'The paper also tried a penalty on the sum of ρ, which narrows them, and which is not swept here.',
  ),
});
