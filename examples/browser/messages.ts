// What the page and its worker say to each other. Both axes run from −1 to 1.

export const METHODS = {
  flipout: 'Flipout',
  reparam: 'Reparameterization',
  dropout: 'MC Dropout',
  dropConnect: 'DropConnect',
};
export type Method = keyof typeof METHODS;

export type Point = [x: number, y: number];

/** Where the fit is drawn. */
export const GRID = Array.from({length: 101}, (_, i) => i / 50 - 1);

export interface Task {
  /** Counts the tasks, so that the page can ignore a late answer to an old one. */
  id: number;
  method: Method;
  points: Point[];
}

export interface Fit {
  mean: number[];
  total: number[];
  aleatoric: number[];
  epistemic: number[];
}

export interface Update {
  id: number;
  status: string;
  fit?: Fit;
}
