import type {Rng} from '../../core/random/rng';
import {mapColumns, type Table64} from '../data/tables';
import {shiftsOf, type Centering} from '../flows/centering';
import type {FlowDensity} from '../flows/density';
import type {Support} from '../support';

/** The flow of `npe` at one observation, with the maps between its unconstrained space and θ. */
export class ConditionedFlow {
  /** How far the flow's interval for each periodic parameter is turned from the prior's. */
  private readonly shifts: number[];

  constructor(
    private readonly density: FlowDensity,
    readonly support: Support,
    private readonly features: Table64,
    centering?: Centering,
  ) {
    this.shifts = centering
      ? Array.from(shiftsOf(centering, features, support.periods).values)
      : [];
  }

  sample(count: number, rng: Rng): Generator<Table64> {
    return this.density.sample(this.features, count, rng);
  }

  logProb(free: Table64): Float64Array {
    return this.density.logProb(free, this.features);
  }

  toTheta(free: Table64): Table64 {
    return this.turn(this.support.round(this.support.constrain(free)), 1);
  }

  toFree(theta: Table64): Table64 {
    return this.support.unconstrain(this.turn(theta, -1));
  }

  private turn(theta: Table64, sign: number): Table64 {
    const {support, shifts} = this;
    const move = (value: number, j: number) => value + sign * (shifts[j] ?? 0);
    return support.wrap(mapColumns(theta, support.parameters.periodic, move));
  }
}
