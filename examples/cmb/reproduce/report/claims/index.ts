// The paper's claims, each judged by a fixed rule.
import {cell} from '../../plan';
import type {Results} from '../../results';
import {knobOf, sentences} from '../format';
import type {Section} from '../section';
import {onOverfitting} from '../sweeps';
import * as calibration from './calibration';
import * as parts from './parts';
import * as posteriors from './posteriors';
import * as rankings from './rankings';
import * as tuning from './tuning';
import {NOT_SEEN, SEEN, UNKNOWN} from './verdict';

export function claims(results: Results): Section {
  const rows = [
    rankings.methods,
    rankings.choices,
    calibration.coverage,
    tuning.knobs,
    parts.parts,
    posteriors.posteriors,
  ].flatMap((judge) => judge(results));
  const tally = (verdict: string) => rows.filter((row) => row[1] === verdict).length;
  return {
    title: 'The paper’s claims',
    text: [
      `The verdict is “${SEEN}” for ${tally(SEEN)} of these claims, “${NOT_SEEN}” for ${tally(NOT_SEEN)} and “${UNKNOWN}” for ${tally(UNKNOWN)}. ` +
        'Each holds for this preset, with the departures above. The rules follow the table. ' +
        'A negative lead, or a factor under 1, goes against the claim.',
      sentences([
        `Methods are ranked by the runs of Table I, whose drop rate is ${knobOf(cell('vgg', 'dropout'))}. Claims on a rate, a penalty or the amount of data rest on the sweeps of Tables II to IV.`,
        onOverfitting(results.preset),
      ]),
    ],
    table: [['claim', 'verdict', 'evidence'], ...rows],
  };
}

export const rules = ({preset}: Results): Section => ({
  title: 'How the claims are judged',
  text: [
    rankings.RULE,
    preset.study ? '' : 'Only Flipout on VGG has several seeds, so the others borrow its spread.',
    calibration.rule(preset),
    tuning.RULE,
    parts.rule(preset),
    posteriors.RULE,
    `Whatever meets neither test is “${UNKNOWN}”.`,
  ],
});
