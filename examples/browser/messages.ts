// What the page and its worker say to each other. Both axes run from −1 to 1.

/** Each method's name, and what it gets wrong. */
export const METHODS = {
  laplace: {
    label: 'Laplace',
    limit:
      'Laplace sees only fits close to the one that training found, and here it takes the noise to be the same everywhere.',
  },
  flipout: {
    label: 'Flipout',
    limit:
      'Flipout treats the weights as independent, so it is no more unsure in a gap than on the points, and with few points it overstates the noise.',
  },
  reparam: {
    label: 'Reparameterization',
    limit:
      'Reparameterization has the faults of Flipout, and its gradients are noisier because all points share one draw of the weights.',
  },
  dropout: {
    label: 'MC Dropout',
    limit:
      'The doubt of MC Dropout follows its rate and the size of the weights, so it is about as wide on the points as far from them.',
  },
  dropConnect: {
    label: 'DropConnect',
    limit:
      'The doubt of DropConnect grows with the size of the input, so it vanishes in the middle of the plot, even with no points there.',
  },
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
  warning?: string;
  /** Nothing can be trained until the page is loaded again. */
  failedToStart?: boolean;
}
