// Every network that the paper's tables and figures call for.
import {range} from 'd3-array';
import {DEFAULT_RATE, drops, type Variant} from '../networks/options';
import type {Preset} from './presets';

export const NETWORKS = {vgg: 'VGG', alexnet: 'AlexNet'};
export const METHODS = {
  dropout: 'Dropout',
  dropConnect: 'DropConnect',
  reparam: 'RT',
  flipout: 'Flipout',
};
export type Network = keyof typeof NETWORKS;
export type Method = keyof typeof METHODS;

export interface Run {
  network: Network;
  method: Method;
  /** A pilot is scored on the validation maps, and never meets the test maps. */
  length: 'table' | 'sweep' | 'pilot';
  /** What the paper tunes to calibrate: the drop rate, or the L2 penalty on ρ. */
  knob: number;
  /** Of the training maps. */
  share: number;
  /** Counts the runs that differ only in their initial weights, noise and order of maps. */
  repeat: number;
  variant?: Variant;
  /** In place of the preset's. In the plan only the short pilots have one. */
  learningRate?: number;
  /** Makes a pilot a finalist, which runs at full length with the rate that came in this place, from 1. */
  place?: number;
}

export function idOf(run: Run): string {
  const {length, network, method, knob, share, repeat, variant, learningRate, place} = run;
  const rate = place ? `place${place}` : learningRate;
  return [length, network, method, knob, share, repeat, variant ?? [], rate ?? []].flat().join('_');
}

export const nameOf = ({method, network}: Run) => `${METHODS[method]}, ${NETWORKS[network]}`;

export function cell(network: Network, method: Method): Run {
  const knob = drops(method) ? DEFAULT_RATE : 0;
  return {network, method, length: 'table', knob, share: 1, repeat: 0};
}

/** Whether it is the first seed of a cell of Table I, which the figures show. */
export const isCell = ({length, repeat, variant}: Run) =>
  length === 'table' && repeat === 0 && !variant;

export const SHARES = [1, 0.8, 0.6, 0.4];

export const CELLS = (Object.keys(METHODS) as Method[]).flatMap((method) => [
  cell('vgg', method),
  cell('alexnet', method),
]);

const CONTROLS: Run[] = [
  ...(['fixedPrior', 'randomHead'] as const).flatMap((variant) => [
    {...cell('vgg', 'flipout'), variant},
    {...cell('alexnet', 'flipout'), variant},
  ]),
  {...cell('vgg', 'flipout'), variant: 'noRenorm'},
  {...cell('vgg', 'flipout'), variant: 'paperRenorm'},
];

const RATES = [0.01, 0.05, 0.07, 0.1, 0.2];
const PENALTIES = [0, 1e-7, 6e-6, 1e-5, 1e-4];

/** The settings along each sweep. The paper gives those for AlexNet. */
export const PAPER_KNOBS = {
  alexnetDropout: RATES,
  alexnetDropConnect: RATES,
  vggDropout: [0.01, 0.07, 0.2],
  alexnetFlipout: PENALTIES,
  alexnetReparam: PENALTIES,
  vggFlipout: [0, 1e-5, 1e-4],
};
export type Knobs = typeof PAPER_KNOBS;

const sweep = (network: Network, method: Method, knobs: number[]) =>
  knobs.map((knob): Run => ({...cell(network, method), length: 'sweep', knob}));

export function planOf({study, onlyTableI}: Preset) {
  const knobs = study?.knobs ?? PAPER_KNOBS;
  const sweeps = {
    alexnetDropout: sweep('alexnet', 'dropout', knobs.alexnetDropout),
    alexnetDropConnect: sweep('alexnet', 'dropConnect', knobs.alexnetDropConnect),
    vggDropout: sweep('vgg', 'dropout', knobs.vggDropout),
    alexnetFlipout: sweep('alexnet', 'flipout', knobs.alexnetFlipout),
    alexnetReparam: sweep('alexnet', 'reparam', knobs.alexnetReparam),
    vggFlipout: sweep('vgg', 'flipout', knobs.vggFlipout),
  };
  /** The networks of the paper's Figs. 8 and 10, on less and less data. */
  const sizes = [...sweep('alexnet', 'dropout', [0.07]), ...sweep('vgg', 'flipout', [0])].map(
    (run) => SHARES.map((share) => ({...run, share})),
  );
  const controls = study ? CONTROLS : [];

  /** A cell or a control with each of its seeds. Without a study, only Flipout on VGG has more than one. */
  function seedsOf(run: Run): Run[] {
    const isRepeated = !onlyTableI && idOf(run) === idOf(cell('vgg', 'flipout'));
    return range(study?.seeds ?? (isRepeated ? 3 : 1)).map((repeat) => ({...run, repeat}));
  }
  const pilot = (run: Run, more: Partial<Run>): Run => ({...run, length: 'pilot', ...more});
  /** A cell or a control at each learning rate that is tried for it. */
  const pilotsOf = (run: Run) =>
    (study?.pilot.learningRates ?? []).map((learningRate) => pilot(run, {learningRate}));
  /** The same at full length, for each of the best rates. */
  const finalistsOf = (run: Run) =>
    range(study?.pilot.finalists ?? 0).map((i) => pilot(run, {place: i + 1}));

  // After the pilots the long runs come first, so that dealing them out in turn balances the shards.
  const tuned = [...CELLS, ...controls];
  const rounds = [tuned.flatMap(pilotsOf), tuned.flatMap(finalistsOf), CELLS];
  const all = [...rounds, tuned.flatMap(seedsOf), ...Object.values(sweeps), ...sizes].flat();
  const runs = onlyTableI ? CELLS : [...new Map(all.map((run) => [idOf(run), run])).values()];
  return {sweeps, sizes, controls, seedsOf, pilotsOf, finalistsOf, runs};
}
