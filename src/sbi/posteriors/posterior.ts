import type {Data} from '../../core/data';
import type {Saved} from '../encoding';
import type {SampleOptions} from '../sample-options';
import type {WarningOptions} from '../../core/warnings';
import type {ObservationCheck} from '../features/domain';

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

/** What a posterior was trained on. */
export interface DataReport {
  /** The pairs that were used, held-out ones included. */
  simulations: number;
  /** The pairs that were left out because the simulator failed. */
  failed: number;
  /** The features that say nothing about θ: constant ones and, for a likelihood, redundant ones. */
  ignoredFeatures: number[];
}
