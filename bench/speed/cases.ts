export type Method = 'flipout' | 'reparam' | 'plain';

/** A model, and how much work one timing covers. The Python peer is sent the same record. */
export interface Case {
  name: string;
  /** The side of the VGG's maps. Without it, the model is the MLP. */
  size?: number;
  /** Rows in a training step. */
  batch: number;
  steps: number;
  /** Rows in a prediction. */
  rows: number;
  draws: number;
}

export const CASES: Case[] = [
  {name: 'vgg64', size: 64, batch: 32, steps: 4, rows: 32, draws: 10},
  {name: 'vgg256', size: 256, batch: 32, steps: 1, rows: 32, draws: 10},
  {name: 'mlp', batch: 32, steps: 50, rows: 1000, draws: 20},
];

export type Request =
  | {task: 'train'; method: Method; steps: number}
  | {task: 'predict'; rows: number; draws: number; streamed?: boolean};

export interface Reply {
  /** For one step, or one draw of all the rows. */
  ms: number;
  peakMb: number;
  /** Resident memory now. The Python peer leaves it out. */
  residentMb: number;
}
