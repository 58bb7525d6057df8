import type {Data} from '../../core/data';
import type {Saved} from '../encoding';
import type {ParameterInfo} from '../../core/parameters';
import type {IidOptions, SampleOptions} from '../sample-options';
import type {WarningOptions} from '../../core/warnings';
import type {ObservationCheck} from '../features/extractor';

/** p(θ | x) for any x. It holds no tensors, so it needs no `dispose`. */
export interface Posterior {
  /** D, the number of parameters. */
  readonly dimensions: number;
  /** `[count][D]` draws, inside the prior's bounds. It warns if x is unlike the simulations. */
  sample(x: Data | number, options?: SampleOptions): Promise<number[][]>;
  /** ln p(θ | x) for each row of `thetas`: −Infinity beyond the prior's bounds. */
  logProb(thetas: Data, x: Data | number, options?: WarningOptions): Promise<number[]>;
  /** Whether x is like the simulations that the posterior was trained on. */
  checkObservation(x: Data | number): Promise<ObservationCheck>;
  /** Plain data for `posteriorFromJSON`. `JSON.stringify(posterior)` calls it. */
  toJSON(): Saved;
}

/** What every posterior that the library makes or loads can do. */
export interface TrainedPosterior extends Posterior {
  /** The prior's names, bounds and flags, in the form that plots and chain files take. */
  readonly parameters: ParameterInfo;
  sample(x: Data | number, options?: SampleOptions & IidOptions): Promise<number[][]>;
  logProb(thetas: Data, x: Data | number, options?: WarningOptions & IidOptions): Promise<number[]>;
  /** The most probable θ, to about a hundredth of the posterior's width. */
  mode(x: Data | number, options?: Omit<SampleOptions, 'count'> & IidOptions): Promise<number[]>;
}

/** What a posterior was trained on. */
export interface DataReport {
  /** The pairs that were used, held-out ones included. */
  simulations: number;
  /** The pairs that were left out because the simulator failed. */
  failed: number;
  /** The features that say nothing about θ: constant ones and, for a likelihood, redundant ones. */
  ignoredFeatures: number[];
}
