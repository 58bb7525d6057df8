// The paper's claims, each judged by a fixed rule.
import {extent} from 'd3-array';
import {LEVELS} from '../../scores';
import {
  CELLS,
  METHODS,
  nameOf,
  NETWORKS,
  REPEATS,
  SIZES,
  SWEEPS,
  type Method,
  type Network,
  type Run,
} from '../plan';
import type {Preset} from '../presets';
import type {Results} from '../results';
import {fixed, outcomeOf, type Section} from './section';

const [SEEN, NOT_SEEN, UNKNOWN] = ['seen', 'not seen', 'cannot tell'];
/** Of coverage at 1σ: twice its sampling error on 2,000 maps. */
const NEAR = 0.02;
/** A smaller change in a part of the uncertainty counts as none. */
const STEADY = 0.15;
/** In fewer passes a network is limited by its steps, not by its data. */
const MIN_PASSES = 10;

const span = (values: number[]) => extent(values) as [number, number];
const nllOf = (results: Results, run: Run) => outcomeOf(results, run).calibrated.nll;

function seedRange(results: Results): number {
  const [low, high] = span(REPEATS.map((run) => nllOf(results, run)));
  return high - low;
}

/** @param sign 1 if the method should have the lowest NLL, and −1 if the highest. */
function ranking(results: Results, claim: string, method: Method, sign: number): string[][] {
  return (Object.keys(NETWORKS) as Network[]).map((network) => {
    const signed = (run: Run) => sign * nllOf(results, run);
    const cells = CELLS.filter((run) => run.network === network).sort(
      (a, b) => signed(a) - signed(b),
    );
    const pair = [
      cells.find((run) => run.method === method)!,
      cells.find((run) => run.method !== method)!,
    ];
    const lead = signed(pair[1]) - signed(pair[0]);
    const clear = lead > 0 ? SEEN : NOT_SEEN;
    const evidence = pair
      .map((run) => `${METHODS[run.method]} ${fixed(nllOf(results, run), 2)}`)
      .join(', ');
    return [
      `${claim} on ${NETWORKS[network]}`,
      Math.abs(lead) > 2 * seedRange(results) ? clear : UNKNOWN,
      `NLL: ${evidence}`,
    ];
  });
}

function tuning(results: Results, sweep: Run[], knob: string): string[] {
  const [low, high] = span(
    sweep.map((run) => outcomeOf(results, run).uncalibrated.coverage[0].observed),
  );
  const reaches = low - NEAR <= LEVELS[0] && LEVELS[0] <= high + NEAR;
  const should = sweep[0].network === 'alexnet';
  const clear = reaches === should ? SEEN : NOT_SEEN;
  // A network that is calibrated at every setting says nothing about the knob.
  const verdict = reaches && high - low < 2 * NEAR ? UNKNOWN : clear;
  const claim = `The ${knob} ${should ? 'calibrates' : 'does not calibrate'} ${nameOf(sweep[0]).replace(',', ' on')}`;
  return [claim, verdict, `1σ coverage spans ${fixed(100 * low, 1)} to ${fixed(100 * high, 1)}%`];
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
    `Only the epistemic part shrinks with data: ${nameOf(runs[0]).replace(',', ' on')}`,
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
      `A ranking needs a lead in calibrated NLL of twice the ${fixed(seedRange(results), 2)} that three seeds of Flipout on VGG span. ` +
      `A setting calibrates if 1σ coverage comes within ${100 * NEAR} points of 68.3%, or crosses it. ` +
      `The epistemic part must fall by ${100 * STEADY}%, and by three times what the aleatoric part moves, ` +
      `in runs of at least ${MIN_PASSES} passes over the maps; these make ${fixed(passesOf(results.preset), 1)}.`,
    table: [
      ['claim', 'verdict', 'evidence'],
      ...ranking(results, 'Flipout is best', 'flipout', 1),
      ...ranking(results, 'DropConnect is worst', 'dropConnect', -1),
      ...[alexnetDropout, alexnetDropConnect, vggDropout].map((sweep) =>
        tuning(results, sweep, 'rate'),
      ),
      ...[alexnetFlipout, alexnetReparam, vggFlipout].map((sweep) =>
        tuning(results, sweep, 'penalty'),
      ),
      ...SIZES.map((runs) => moreData(results, runs)),
    ],
  };
}
