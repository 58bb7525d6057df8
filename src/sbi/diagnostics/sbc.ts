import type {SimulationData} from '../data/input';
import {Trials, type CheckOptions, type Sampler} from './trials';
import {FALSE_ALARMS, uniformityPValue} from './uniformity';

export interface SbcResult {
  /** `[simulations][D]`: how many draws lay below the true value, from 0 to `samples`. */
  ranks: number[][];
  samples: number;
  /** The parameters' names, if they have any. */
  names?: readonly string[];
  /** For each parameter, of the test that its ranks are uniform. */
  pValues: number[];
  /** A right posterior passes 99 times in 100. */
  passed: boolean;
}

/**
 * Simulation-based calibration (Talts et al. 2018). If the posterior is right, the rank of each true
 * parameter among its draws is uniform. A bowl in `rankPlot` means too narrow; a slope means biased.
 *
 * @param data fresh simulations from the prior, which the posterior was not trained on.
 */
export async function sbc(
  posterior: Sampler,
  data: SimulationData,
  options: CheckOptions = {},
): Promise<SbcResult> {
  const trials = await Trials.read('sbc', data, options);
  const ranks = await trials.map(posterior, ({truth, draws}) =>
    truth.map((value, j) =>
      trials.rank(
        value,
        draws.map((draw) => draw[j]),
      ),
    ),
  );
  const pValues = ranks[0].map((_, j) =>
    uniformityPValue(ranks.map((row) => trials.spread(row[j]))),
  );
  const passed = pValues.every((p) => p > FALSE_ALARMS / pValues.length);
  const names = posterior.parameters?.names ?? data.names;
  return {ranks, samples: trials.samples, ...(names && {names}), pValues, passed};
}
