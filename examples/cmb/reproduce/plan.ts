// Every network that the paper's tables and figures call for.
import {DEFAULT_RATE} from '../networks/options';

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
  length: 'table' | 'sweep';
  /** What the paper tunes to calibrate: the drop rate, or the L2 penalty on ρ. */
  knob: number;
  /** Of the training maps. */
  share: number;
  /** Counts the runs that differ only in their initial weights, noise and order of maps. */
  repeat: number;
}

export const drops = (method: Method) => method === 'dropout' || method === 'dropConnect';

export const idOf = ({length, network, method, knob, share, repeat}: Run) =>
  [length, network, method, knob, share, repeat].join('_');

export const nameOf = ({method, network}: Run) => `${METHODS[method]}, ${NETWORKS[network]}`;

/** The same name, for use in a sentence. */
export const phraseOf = ({method, network}: Run) => `${METHODS[method]} on ${NETWORKS[network]}`;

export function cell(network: Network, method: Method, repeat = 0): Run {
  return {
    network,
    method,
    length: 'table',
    knob: drops(method) ? DEFAULT_RATE : 0,
    share: 1,
    repeat,
  };
}

const sweep = (network: Network, method: Method, knobs: number[]) =>
  knobs.map((knob): Run => ({...cell(network, method), length: 'sweep', knob}));

const RATES = [0.01, 0.05, 0.07, 0.1, 0.2];
const PENALTIES = [0, 1e-7, 6e-6, 1e-5, 1e-4];
export const SHARES = [1, 0.8, 0.6, 0.4];

export const CELLS = (Object.keys(METHODS) as Method[]).flatMap((method) => [
  cell('vgg', method),
  cell('alexnet', method),
]);

export const REPEATS = [0, 1, 2].map((repeat) => cell('vgg', 'flipout', repeat));

export const SWEEPS = {
  alexnetDropout: sweep('alexnet', 'dropout', RATES),
  alexnetDropConnect: sweep('alexnet', 'dropConnect', RATES),
  vggDropout: sweep('vgg', 'dropout', [0.01, 0.07, 0.2]),
  alexnetFlipout: sweep('alexnet', 'flipout', PENALTIES),
  alexnetReparam: sweep('alexnet', 'reparam', PENALTIES),
  vggFlipout: sweep('vgg', 'flipout', [0, 1e-5, 1e-4]),
};

/** The networks of the paper's Figs. 8 and 10, on less and less data. */
export const SIZES = [...sweep('alexnet', 'dropout', [0.07]), ...sweep('vgg', 'flipout', [0])].map(
  (run) => SHARES.map((share) => ({...run, share})),
);

const all = [CELLS, REPEATS, ...Object.values(SWEEPS), ...SIZES].flat();

/** Each once. The long ones come first, so that dealing them out in turn balances the shards. */
export const RUNS = [...new Map(all.map((run) => [idOf(run), run])).values()];
