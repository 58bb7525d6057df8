import {least} from 'd3-array';
import {CELLS, nameOf, phraseOf, planOf, type Run} from '../../plan';
import type {Results} from '../../results';
import {count, fixed, list, sentences} from '../format';
import {outcomeOf, type Section} from '../section';

export function pilots(results: Results): Section | undefined {
  const {study, stepsPerEpoch} = results.preset;
  if (!study) return undefined;
  const {epochs, learningRates: rates} = study.pilot;
  const {pilotsOf} = planOf(results.preset);
  const nllOf = (pilot: Run) => outcomeOf(results, pilot).calibrated.nll;
  const chosen = ({network, method}: Run) => study.learningRates[network][method];
  const best = (run: Run) => least(pilotsOf(run), nllOf)!.learningRate;
  const remark = (applies: (run: Run) => boolean, say: (names: string) => string) =>
    CELLS.some(applies) && say(list(CELLS.filter(applies).map(phraseOf)));
  const atEnd = (end: string, rate: number) =>
    remark(
      (run) => best(run) === rate,
      (names) =>
        `The best rate is the ${end} tried for ${names}, so a better one may lie beyond it.`,
    );
  const rows = CELLS.map((run) => [
    nameOf(run),
    ...pilotsOf(run).map(
      (pilot) => fixed(nllOf(pilot), 2) + (pilot.learningRate === chosen(run) ? ' ✓' : ''),
    ),
  ]);
  const length = stepsPerEpoch ? `${count(epochs * stepsPerEpoch)} steps` : `${epochs} epochs`;
  return {
    title: 'The choice of learning rates',
    text: [
      `Every network tried the same rates, for ${length} with one seed. Each figure is the calibrated NLL on the validation maps, ` +
        'so the test maps had no say. A tick marks the rate that the network’s other runs use, its controls among them.',
      sentences([
        atEnd('lowest', Math.min(...rates)),
        atEnd('highest', Math.max(...rates)),
        remark(
          (run) => best(run) !== chosen(run),
          (names) => `The rate in use is not the best of these for ${names}.`,
        ),
      ]),
    ],
    table: [['', ...rates.map(String)], ...rows],
  };
}
