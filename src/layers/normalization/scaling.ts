import * as tf from '@tensorflow/tfjs-core';
import type * as tfl from '@tensorflow/tfjs-layers';
import {checkFinite, checkPositive, refuse} from '../../core/options';
import {BayesLayer, type SeededArgs} from '../base';
import type {Config} from '../../tfjs/layer-parts';

type Given = number | number[] | undefined;

/** A layer that holds a mean and a scale for each column, given or measured on training rows. */
export abstract class ScalingLayer extends BayesLayer {
  protected shift!: tfl.LayerVariable;
  protected scale!: tfl.LayerVariable;
  private readonly given: [Given, Given];
  /** Set only when the data's statistics are the very 0 and 1 that stand for none. */
  private known: boolean;

  /** @param names are the options, and the weights, for the mean and for the scale. */
  constructor(
    args: SeededArgs,
    options: string[],
    private readonly names: [string, string],
    state: string[] = [],
  ) {
    super(args, [...options, ...names], [...state, 'statisticsKnown']);
    const all = (args ?? {}) as Record<string, unknown>;
    this.given = [all[names[0]] as Given, all[names[1]] as Given];
    [checkFinite, checkPositive].forEach((check, k) => {
      for (const value of [this.given[k] ?? []].flat()) check(this.where, names[k], value);
    });
    this.known = all.statisticsKnown === true;
  }

  protected addStatistics(columns: number): void {
    this.given.forEach((value, k) => {
      if (Array.isArray(value) && value.length !== columns) {
        refuse(this.where, this.names[k], `a number or an array of ${columns}`, value);
      }
    });
    [this.shift, this.scale] = this.names.map((name, k) => {
      const value = this.given[k] ?? k;
      const weight = this.addFilled(name, [columns], Array.isArray(value) ? 0 : value, false);
      if (Array.isArray(value)) tf.tidy(() => void weight.write(tf.tensor1d(value)));
      return weight;
    });
  }

  private areInitial(statistics: Iterable<number>[]): boolean {
    const open = [0, 1].filter((k) => this.given[k] == null);
    return open.length > 0 && open.every((k) => [...statistics[k]].every((v) => v === k));
  }

  /**
   * Whether `bayes.fit` should measure the statistics. The weights decide, since `setWeights` may
   * bring another model's statistics, or take these back to the start.
   */
  async needsStatistics(): Promise<boolean> {
    const values = await Promise.all([this.shift.read().data(), this.scale.read().data()]);
    return !this.known && this.areInitial(values);
  }

  /** Takes measured statistics, where none were given. */
  setStatistics(mean: number[], std: number[]): void {
    // A constant column has no spread to go by, and its size is the only other hint of its units.
    const scale = std.map((value, i) => Math.fround(value) || Math.abs(mean[i]) || 1);
    tf.tidy(() => {
      if (this.given[0] == null) this.shift.write(tf.tensor1d(mean));
      if (this.given[1] == null) this.scale.write(tf.tensor1d(scale));
    });
    this.known = this.areInitial([mean, scale].map((list) => Float32Array.from(list)));
  }

  override getConfig(): Config {
    const [mean, scale] = this.given.map((value) => value ?? null);
    const given = {[this.names[0]]: mean, [this.names[1]]: scale};
    return {...super.getConfig(), ...given, statisticsKnown: this.known};
  }
}
