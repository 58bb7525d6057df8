// The figures by which networks are compared. Less is better for each.
import {median} from 'd3-array';
import {planOf, type Run} from '../plan';
import type {Outcome, Results} from '../results';
import {outcomeOf} from './section';

export type Reading = (outcome: Outcome) => number;

export interface Measure {
  name: string;
  of: Reading;
  /** Whether `of` gives a logarithm, so that a difference is a ratio. */
  isLog?: boolean;
}

export const PARTS = ['epistemic', 'aleatoric'] as const;

/** Calibration multiplies each variance by `scale`. */
export const calibratedPart = (outcome: Outcome, part: (typeof PARTS)[number]) =>
  outcome[part] * Math.sqrt(outcome.scale);

export const NLL: Measure = {name: 'Calibrated NLL', of: ({calibrated}) => calibrated.nll};

/** A median, since one epoch can be many nats off. Validation would measure the lag of moving statistics. */
export const EARLY_NLL: Measure = {
  name: 'Median training NLL in the first half of the run',
  of: ({history: {nll}}) => median(nll.slice(0, Math.ceil(nll.length / 2)))!,
};

const inLogs = (name: string, of: Reading): Measure => ({
  name,
  of: (outcome) => Math.log(of(outcome)),
  isLog: true,
});

export const [EPISTEMIC, ALEATORIC] = PARTS.map((part) =>
  inLogs(`Calibrated ${part} part`, (outcome) => calibratedPart(outcome, part)),
);

export const WIDTH = inLogs('Calibrated width', (outcome) =>
  Math.hypot(...PARTS.map((part) => calibratedPart(outcome, part))),
);

/** Coverage at 1σ before calibration. */
export const rawCoverage: Reading = ({uncalibrated}) => uncalibrated.coverage[0].observed;

/** The outcome of each seed of a cell or a control. */
export const outcomesOf = (results: Results, run: Run) =>
  planOf(results.preset)
    .seedsOf(run)
    .map((seeded) => outcomeOf(results, seeded));
