// Claims on calibrating a network by its drop rate or its penalty.
import {LEVELS} from '../../../scores';
import {cell, drops, phraseOf, planOf, type Run} from '../../plan';
import type {Results} from '../../results';
import {knobOf, percent} from '../format';
import {NLL} from '../measures';
import {outcomeOf} from '../section';
import {difference, single} from '../statistics';
import {survey} from '../sweeps';
import {judgeLeads, NOT_SEEN, SEEN, showLead, UNKNOWN, type Row, type Verdict} from './verdict';

export const RULE =
  'A rate or a penalty calibrates if it moves 1σ coverage by four standard errors, and brings it within two of 68.3% or across it. ' +
  'It fails if the regions start too narrow and it closes less than half of the gap. ' +
  'Its failure on VGG counts only if it calibrates the control, AlexNet, at a setting within VGG’s range. ' +
  'To compare the two ways of calibrating, the network with no penalty or the least rate is calibrated afterwards, and compared with the setting nearest to 68.3%, ' +
  'which is given the better of its two NLLs. Sweeps have one seed, so they borrow Table I’s spread, which may be too small for them.';

const knobName = ({method}: Run) => (drops(method) ? 'rate' : 'penalty');

function calibrates(results: Results, sweep: Run[]): [Verdict, string] {
  const {low, high, near, reaches, missOf, free, tuned} = survey(results, sweep);
  const span = `1σ coverage spans ${percent(low)} to ${percent(high)}%`;
  if (reaches) {
    return high - low >= 2 * near ? [SEEN, span] : [UNKNOWN, `${span}, so there is little to tune`];
  }
  if (low > LEVELS[0]) return [UNKNOWN, `${span}, and no setting narrows the regions`];
  return missOf(tuned) > missOf(free) / 2
    ? [NOT_SEEN, span]
    : [UNKNOWN, `${span}, and a longer sweep might reach 68.3%`];
}

const tuning = (results: Results, sweep: Run[]): Row => [
  `The ${knobName(sweep[0])} calibrates ${phraseOf(sweep[0])}`,
  ...calibrates(results, sweep),
];

function noTuning(results: Results, sweep: Run[], control: Run[]): Row {
  const claim = `The ${knobName(sweep[0])} does not calibrate ${phraseOf(sweep[0])}`;
  const [verdict, evidence] = calibrates(results, sweep);
  if (verdict !== NOT_SEEN) return [claim, verdict === SEEN ? NOT_SEEN : UNKNOWN, evidence];
  if (calibrates(results, control)[0] !== SEEN) {
    return [claim, UNKNOWN, `${evidence}, but the control, AlexNet, does not show the effect`];
  }
  const {tuned} = survey(results, control);
  const knobs = sweep.map(({knob}) => knob);
  return Math.min(...knobs) <= tuned.knob && tuned.knob <= Math.max(...knobs)
    ? [claim, SEEN, evidence]
    : [claim, UNKNOWN, `${evidence}, but AlexNet needs ${knobOf(tuned)}, which is out of range`];
}

function afterBeatsTuning(results: Results, sweep: Run[]): Row {
  const [first] = sweep;
  const claim = `Calibrating afterwards beats tuning the ${knobName(first)} of ${phraseOf(first)}`;
  const {reaches, free, tuned} = survey(results, sweep);
  if (!reaches) return [claim, UNKNOWN, 'No setting calibrates it, so there is nothing to beat'];
  if (free === tuned) return [claim, UNKNOWN, 'The least setting is also the best calibrated'];
  const estimate = (nll: number) => single(results, nll, cell(first.network, first.method), NLL.of);
  const {uncalibrated, calibrated} = outcomeOf(results, tuned);
  const lead = difference(
    estimate(Math.min(uncalibrated.nll, calibrated.nll)),
    estimate(NLL.of(outcomeOf(results, free))),
  );
  const evidence = `NLL: ${knobOf(free)}, calibrated, leads ${knobOf(tuned)} by ${showLead(lead, NLL)}`;
  return [claim, judgeLeads([lead]), evidence];
}

export function knobs(results: Results): Row[] {
  const {sweeps} = planOf(results.preset);
  const onAlexnet = Object.values(sweeps).filter(([{network}]) => network === 'alexnet');
  return [
    ...onAlexnet.map((sweep) => tuning(results, sweep)),
    noTuning(results, sweeps.vggDropout, sweeps.alexnetDropout),
    noTuning(results, sweeps.vggFlipout, sweeps.alexnetFlipout),
    ...onAlexnet.map((sweep) => afterBeatsTuning(results, sweep)),
  ];
}
