// The paper's claims, each judged by a fixed rule.
import {extent, mean} from 'd3-array';
import {LEVELS} from '../../scores';
import {
  CELLS,
  METHODS,
  NETWORKS,
  phraseOf,
  REPEATS,
  SIZES,
  SWEEPS,
  type Method,
  type Network,
  type Run,
} from '../plan';
import type {Preset} from '../presets';
import type {Outcome, Results} from '../results';
import {fixed, outcomeOf, type Section} from './section';

const [SEEN, NOT_SEEN, UNKNOWN] = ['seen', 'not seen', 'cannot tell'];
/** Of coverage at 1σ: twice its sampling error on 2,000 maps. */
const NEAR = 0.02;
/** A smaller change in a part of the uncertainty counts as none. */
const STEADY = 0.15;
/** In fewer passes a network is limited by its steps, not by its data. */
const MIN_PASSES = 10;

const span = (values: number[]) => extent(values) as [number, number];
const percent = (share: number) => fixed(100 * share, 1);

/** A figure of which less is better, and how to print it. */
interface Measure {
  name: string;
  digits: number;
  of(outcome: Outcome): number;
}

const NLL: Measure = {name: 'NLL', digits: 2, of: ({calibrated}) => calibrated.nll};
const EPISTEMIC: Measure = {name: 'Epistemic part', digits: 3, of: ({epistemic}) => epistemic};
const EARLY_NLL: Measure = {
  name: 'Mean validation NLL over the first half of training',
  digits: 2,
  of: ({history: {val_nll}}) => mean(val_nll.slice(0, Math.ceil(val_nll.length / 2)))!,
};

/** @param sign 1 if the method should have the least of the measure, and −1 if the most. */
function ranking(
  results: Results,
  claim: string,
  method: Method,
  measure: Measure,
  sign = 1,
): string[][] {
  const valueOf = (run: Run) => measure.of(outcomeOf(results, run));
  const show = (value: number) => fixed(value, measure.digits);
  const [low, high] = span(REPEATS.map(valueOf));
  return (Object.keys(NETWORKS) as Network[]).map((network) => {
    const cells = CELLS.filter((run) => run.network === network).sort(
      (a, b) => sign * (valueOf(a) - valueOf(b)),
    );
    const pair = [
      cells.find((run) => run.method === method)!,
      cells.find((run) => run.method !== method)!,
    ];
    const lead = sign * (valueOf(pair[1]) - valueOf(pair[0]));
    const clear = lead > 0 ? SEEN : NOT_SEEN;
    const evidence = pair.map((run) => `${METHODS[run.method]} ${show(valueOf(run))}`).join(', ');
    return [
      `${claim} on ${NETWORKS[network]}`,
      Math.abs(lead) > 2 * (high - low) ? clear : UNKNOWN,
      `${measure.name}: ${evidence}; seeds span ${show(high - low)}`,
    ];
  });
}

/** Whether some setting of a sweep gives the right coverage at 1σ. */
function calibrates(results: Results, sweep: Run[]) {
  const [low, high] = span(
    sweep.map((run) => outcomeOf(results, run).uncalibrated.coverage[0].observed),
  );
  const evidence = `1σ coverage spans ${percent(low)} to ${percent(high)}%`;
  if (high + NEAR < LEVELS[0]) return {verdict: NOT_SEEN, evidence};
  // The knobs only widen. Regions that start too wide, or are right at every setting, test nothing.
  const isTest = low - NEAR <= LEVELS[0] && high - low >= 2 * NEAR;
  return {verdict: isTest ? SEEN : UNKNOWN, evidence};
}

function tuning(results: Results, sweep: Run[], knob: string): string[] {
  const {verdict, evidence} = calibrates(results, sweep);
  return [`The ${knob} calibrates ${phraseOf(sweep[0])}`, verdict, evidence];
}

/** An absence is evidence only if the same knob does work in the control, which has no renormalization. */
function noTuning(results: Results, sweep: Run[], control: Run[], knob: string): string[] {
  const claim = `The ${knob} does not calibrate ${phraseOf(sweep[0])}`;
  const {verdict, evidence} = calibrates(results, sweep);
  if (verdict !== NOT_SEEN) return [claim, verdict === SEEN ? NOT_SEEN : UNKNOWN, evidence];
  return calibrates(results, control).verdict === SEEN
    ? [claim, SEEN, evidence]
    : [claim, UNKNOWN, `${evidence}, but it does not calibrate the control, AlexNet, either`];
}

function afterTraining(results: Results): string[] {
  const [low, high] = span(
    CELLS.map((run) => outcomeOf(results, run).calibrated.coverage[0].observed),
  );
  const miss = Math.max(LEVELS[0] - low, high - LEVELS[0]);
  // Between the two, the sampling errors of the validation and the test maps could explain it.
  const ifMissed = miss > 2.5 * NEAR ? NOT_SEEN : UNKNOWN;
  const verdict = miss <= NEAR ? SEEN : ifMissed;
  const evidence = `Calibrated 1σ coverage spans ${percent(low)} to ${percent(high)}% over Table I`;
  return ['Calibration after training works for every method', verdict, evidence];
}

/** Over all the training maps, in a run of a sweep. */
const passesOf = ({epochs, stepsPerEpoch, batchSize, maps}: Preset) =>
  epochs.sweep * (stepsPerEpoch ? (stepsPerEpoch * batchSize) / (0.7 * maps) : 1);

function moreData(results: Results, runs: Run[]): string[] {
  const [most, least] = [runs[0], runs.at(-1)!].map((run) => outcomeOf(results, run));
  const fall = least.epistemic - most.epistemic;
  const isAlone = fall > 3 * Math.abs(least.aleatoric - most.aleatoric);
  const canTell =
    passesOf(results.preset) >= MIN_PASSES && Math.abs(fall) > STEADY * least.epistemic;
  const clear = isAlone ? SEEN : NOT_SEEN;
  const change = (part: 'epistemic' | 'aleatoric') =>
    `${part} × ${fixed(most[part] / least[part], 2)}`;
  return [
    `Only the epistemic part shrinks with data: ${phraseOf(runs[0])}`,
    canTell ? clear : UNKNOWN,
    `From 40% to 100% of the maps: ${change('epistemic')}, ${change('aleatoric')}`,
  ];
}

export function claims(results: Results): Section {
  const {
    alexnetDropout,
    alexnetDropConnect,
    vggDropout,
    alexnetFlipout,
    alexnetReparam,
    vggFlipout,
  } = SWEEPS;
  return {
    title: 'The paper’s claims',
    text:
      'A ranking needs a lead over the nearest rival of twice what three seeds of Flipout on VGG span. NLL is after calibration. ' +
      `A setting calibrates if 1σ coverage comes within ${100 * NEAR} points of 68.3%, or crosses it. ` +
      'A sweep whose regions are too wide from its start tests nothing. An absence counts only if its control shows the effect. ' +
      `The epistemic part must fall by ${100 * STEADY}%, and by three times what the aleatoric part moves, ` +
      `in runs of at least ${MIN_PASSES} passes over the maps; these make ${fixed(passesOf(results.preset), 1)}.`,
    table: [
      ['claim', 'verdict', 'evidence'],
      ...ranking(results, 'Flipout is best', 'flipout', NLL),
      ...ranking(results, 'DropConnect is worst', 'dropConnect', NLL, -1),
      ...ranking(results, 'Flipout converges fastest', 'flipout', EARLY_NLL),
      ...ranking(results, 'Flipout has the smallest epistemic part', 'flipout', EPISTEMIC),
      ...[alexnetDropout, alexnetDropConnect].map((sweep) => tuning(results, sweep, 'rate')),
      noTuning(results, vggDropout, alexnetDropout, 'rate'),
      ...[alexnetFlipout, alexnetReparam].map((sweep) => tuning(results, sweep, 'penalty')),
      noTuning(results, vggFlipout, alexnetFlipout, 'penalty'),
      afterTraining(results),
      ['A trainable prior does better', UNKNOWN, 'No run has a fixed prior'],
      ['A deterministic last layer does better', UNKNOWN, 'No run has a random last layer'],
      ...SIZES.map((runs) => moreData(results, runs)),
    ],
  };
}
