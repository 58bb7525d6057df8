// The scores that Table I and the table of controls show.
import type {Outcome} from '../../results';
import {LEVEL_NAMES} from '../format';

export interface Column {
  name: string;
  digits: number;
  of(outcome: Outcome): number;
}

const column = (name: string, digits: number, of: Column['of']): Column => ({name, digits, of});

/** The first two are those of the paper's Table I, in its order. */
export const COLUMNS = [
  column('summed MSE', 3, ({uncalibrated}) => uncalibrated.summedMse),
  column('NLL', 2, ({uncalibrated}) => uncalibrated.nll),
  column('calibrated NLL', 2, ({calibrated}) => calibrated.nll),
  column(LEVEL_NAMES[0], 0, ({uncalibrated}) => 100 * uncalibrated.coverage[0].observed),
  column(
    `calibrated, ${LEVEL_NAMES[0]}`,
    0,
    ({calibrated}) => 100 * calibrated.coverage[0].observed,
  ),
];

export const SCALE = column('s', 2, ({scale}) => scale);
