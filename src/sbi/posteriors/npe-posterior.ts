import type {Data} from '../../core/data';
import {Rng} from '../../core/random/rng';
import {encode, type Saved} from '../encoding';
import {FlowDensity, type DensityState} from '../flows/density';
import {readPoints} from '../data/input';
import {rowOf, toRows} from '../data/tables';
import type {History} from '../network/train';
import {readSampleOptions, readWarningOptions, type SampleOptions} from '../sample-options';
import {Support} from '../support';
import type {WarningOptions} from '../../core/warnings';
import type {ObservationCheck} from '../features/domain';
import {extractFeatures, type FeatureExtractor} from '../features/extractor';
import type {DataReport, Posterior} from './posterior';

export interface NpeState {
  bounds: Support['bounds'];
  observer: FeatureExtractor;
  density: DensityState;
  training: DataReport & History;
}

/** The posterior that `npe` returns: a flow over θ, with a normalised density. */
export class NpePosterior implements Posterior {
  readonly dimensions: number;
  /** The losses are −ln q(θ | x) in nats, in the parameters' own units. */
  readonly training: DataReport & History;
  private readonly support: Support;
  private readonly density: FlowDensity;

  constructor(private readonly state: NpeState) {
    this.dimensions = state.density.scales.length;
    this.training = state.training;
    this.support = new Support('posterior', state.bounds, this.dimensions);
    this.density = new FlowDensity(state.density);
  }

  async sample(x: Data | number, options: SampleOptions = {}): Promise<number[][]> {
    const where = 'posterior.sample';
    const {count, seed, warn, reporter} = readSampleOptions(where, options);
    const {features} = await extractFeatures(where, this.state.observer, x, warn);
    const samples: number[][] = [];
    for (const free of this.density.sample(features, count, new Rng(seed, 'npe'))) {
      samples.push(...toRows(this.support.constrain(free)));
      await reporter.report({stage: 'sampling', done: samples.length, total: count});
    }
    return samples;
  }

  async logProb(thetas: Data, x: Data | number, options: WarningOptions = {}): Promise<number[]> {
    const where = 'posterior.logProb';
    const warn = readWarningOptions(where, options);
    const theta = readPoints(where, 'thetas', thetas, this.dimensions);
    const {features} = await extractFeatures(where, this.state.observer, x, warn);
    const free = this.support.unconstrain(theta);
    const jacobians = this.support.logJacobians(free);
    return Array.from(this.density.logProb(free, features), (value, row) =>
      this.support.box.contains(rowOf(theta, row)) ? value - jacobians[row] : -Infinity,
    );
  }

  async checkObservation(x: Data | number): Promise<ObservationCheck> {
    return (await extractFeatures('posterior.checkObservation', this.state.observer, x)).check;
  }

  toJSON(): Saved {
    return encode('npe', this.state);
  }
}
