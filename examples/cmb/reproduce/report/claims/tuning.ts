// Claims on calibrating a network by its drop rate or its penalty.
import {LEVELS} from '../../../scores';
import {cell, drops, phraseOf, planOf, type Run} from '../../plan';
import type {Results} from '../../results';
import {knobOf, percent} from '../format';
import {NLL, rawCoverage} from '../measures';
import {outcomeOf} from '../section';
import {difference, single} from '../statistics';
import {survey} from '../sweeps';
import {judgeLeads, NOT_SEEN, SEEN, showLead, UNKNOWN, type Row, type Verdict} from './verdict';

export const RULE =
  'A rate or a penalty calibrates if it raises 1σ coverage by four standard errors, of maps and seeds together, and brings it within two sampling errors of 68.3% or across it. ' +
  'It fails if the regions start too narrow and it closes less than half of the gap. On VGG it also fails if they stay too wide, and move by less than half as much as AlexNet’s. ' +
  'Its failure on VGG counts only if it calibrates the control, AlexNet, at a setting within VGG’s range. ' +
  'The paper blames that failure on normalizing each batch, so a VGG whose statistics freeze cannot refute it. ' +
  'To compare the two ways of calibrating, the network with no penalty or the least rate is calibrated afterwards, and compared with the setting whose factor s is nearest to 1. ' +
  'Settings past the first that makes the regions too wide are left out of that choice. ' +
  'Sweeps have one seed, so they borrow Table I’s spread, which may be too small for them.';

const knobName = ({method}: Run) => (drops(method) ? 'rate' : 'penalty');

function calibrates(results: Results, sweep: Run[]): [Verdict, string] {
  const {low, high, reaches, widens, closed} = survey(results, sweep);
  const span = `1σ coverage spans ${percent(low)} to ${percent(high)}%`;
  if (reaches) {
    return widens ? [SEEN, span] : [UNKNOWN, `${span}, with no clear rise`];
  }
  if (low > LEVELS[0]) return [UNKNOWN, `${span}, and no setting narrows the regions`];
  return closed < 1 / 2
    ? [NOT_SEEN, span]
    : [UNKNOWN, `${span}, and a longer sweep might reach 68.3%`];
}

const tuning = (results: Results, sweep: Run[]): Row => [
  `The ${knobName(sweep[0])} calibrates ${phraseOf(sweep[0])}`,
  ...calibrates(results, sweep),
];

function noTuning(results: Results, sweep: Run[], control: Run[]): Row {
  const claim = `The ${knobName(sweep[0])} does not calibrate ${phraseOf(sweep[0])}`;
  const [verdict, span] = calibrates(results, sweep);
  const [own, {low, high, tuned}] = [sweep, control].map((runs) => survey(results, runs));
  const staysWide = !own.reaches && own.low > LEVELS[0] && own.high - own.low < (high - low) / 2;
  // The paper puts the failure down to normalizing each batch, which stops once the statistics freeze.
  const freezes = results.preset.sky.cutOuts;
  const evidence = freezes ? `With statistics that freeze, ${span}` : span;
  if (verdict === SEEN && freezes)
    return [claim, UNKNOWN, `${evidence}, so ours calibrates, but it lacks the paper’s cause`];
  if (verdict === SEEN) return [claim, NOT_SEEN, evidence];
  if (verdict === UNKNOWN && !staysWide) return [claim, UNKNOWN, evidence];
  if (calibrates(results, control)[0] !== SEEN) {
    return [claim, UNKNOWN, `${evidence}, but the control, AlexNet, does not show the effect`];
  }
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
  const lead = difference(
    estimate(outcomeOf(results, tuned).uncalibrated.nll),
    estimate(NLL.of(outcomeOf(results, free))),
  );
  const covered = percent(rawCoverage(outcomeOf(results, tuned)));
  const evidence = `NLL: ${knobOf(free)}, calibrated, leads ${knobOf(tuned)}, which covers ${covered}%, by ${showLead(lead, NLL)}`;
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
