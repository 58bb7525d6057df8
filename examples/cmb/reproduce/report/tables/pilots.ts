import {learningRateOf} from '../../pilots';
import {CELLS, idOf, nameOf, phraseOf, planOf, type Run} from '../../plan';
import {isScored, type Results} from '../../results';
import {count, fixed, list, sentences} from '../format';
import {outcomeOf, type Section} from '../section';
import {CHANGES} from './controls';

export function pilots(results: Results): Section | undefined {
  const {study, stepsPerEpoch, epochs: full} = results.preset;
  if (!study) return undefined;
  const {epochs, learningRates: rates, finalists} = study.pilot;
  const {pilotsOf, finalistsOf, controls} = planOf(results.preset);
  const tuned = [...CELLS, ...controls];
  const changeOf = ({variant}: Run) => (variant ? ` with ${CHANGES[variant]}` : '');
  const endingOf = (pilot: Run) => results.runs[idOf(pilot)] ?? outcomeOf(results, pilot);
  function scoreOf(pilot: Run) {
    const ending = endingOf(pilot);
    return isScored(ending) ? fixed(ending.calibrated.nll, 2) : 'diverged';
  }
  const rateOf = (run: Run) => learningRateOf(run, results.preset, endingOf);
  function atEnd(end: string, rate: number) {
    const names = tuned
      .filter((run) => rateOf(run) === rate)
      .map((run) => phraseOf(run) + changeOf(run));
    return (
      names.length > 0 &&
      `The best rate is the ${end} tried for ${list(names)}, so a better one may lie beyond it.`
    );
  }
  function scoresAt(run: Run, pilot: Run) {
    const finalist = finalistsOf(run).find((one) => rateOf(one) === pilot.learningRate);
    const scores = scoreOf(pilot) + (finalist ? ` → ${scoreOf(finalist)}` : '');
    return scores + (pilot.learningRate === rateOf(run) ? ' ✓' : '');
  }
  const rows = tuned.map((run) => [
    nameOf(run) + changeOf(run),
    ...pilotsOf(run).map((pilot) => scoresAt(run, pilot)),
  ]);
  const lengthOf = (n: number) =>
    stepsPerEpoch ? `${count(n * stepsPerEpoch)} steps` : `${n} epochs`;
  return {
    title: 'The choice of learning rates',
    text: [
      `Every network tried the same rates, for ${lengthOf(epochs)} with one seed. ` +
        `Its best ${finalists} then ran for the full ${lengthOf(full.table)}, with the score after the arrow. ` +
        'Each figure is the calibrated NLL on the validation maps. A tick marks the rate that its full runs use. ' +
        'The rate also bounds how far ρ can rise, and so how large the epistemic part of RT and Flipout can grow.',
      sentences([atEnd('lowest', Math.min(...rates)), atEnd('highest', Math.max(...rates))]),
    ],
    table: [['', ...rates.map(String)], ...rows],
  };
}
