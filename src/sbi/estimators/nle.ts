import type * as tfl from '@tensorflow/tfjs-layers';
import {checkOptions} from '../../core/options';
import {Reporter} from '../../core/progress';
import {Rng} from '../../core/random/rng';
import {fitDensity} from '../flows/fit';
import {FLOW_OPTIONS, readFlowOptions, type FlowOptions} from '../flows/options';
import type {SimulationData} from '../data/input';
import {mapColumns, testColumns} from '../data/tables';
import type {History} from '../network/train';
import type {Prior} from '../priors';
import type {WarningOptions} from '../../core/warnings';
import {readLikelihoodData} from './likelihood-data';
import {LikelihoodPosterior} from '../posteriors/likelihood-posterior';
import type {DataReport} from '../posteriors/posterior';

export interface NleOptions extends FlowOptions, WarningOptions {
  /** A trained network from x, in users' units, to a summary. It is copied and left unchanged. */
  summary?: tfl.LayersModel;
}

/**
 * Neural likelihood estimation: fits a flow q(x | θ) by maximising Σ ln q(xᵢ | θᵢ) (Papamakarios,
 * Sterratt and Murray 2019). The posterior, prior · q, is sampled by many chains in one batch.
 *
 * `data.theta` may come from any distribution that covers the prior, and `withPrior` changes the
 * prior after training.
 */
export async function nle(
  prior: Prior,
  data: SimulationData,
  options: NleOptions = {},
): Promise<LikelihoodPosterior<DataReport & History>> {
  const where = 'nle';
  checkOptions(where, options, ['summary', ...FLOW_OPTIONS]);
  return trainNle(where, prior, data, options, new Reporter(where, options));
}

/** @param observation the only one that the simulations were chosen for, if they were. */
export async function trainNle(
  where: string,
  prior: Prior,
  data: SimulationData,
  options: NleOptions,
  reporter: Reporter,
  observation?: number[],
) {
  const read = await readLikelihoodData(where, prior, data, options.summary, reporter);
  const settings = readFlowOptions(where, options, read.theta.shape[0]);
  // Counts are spread over their unit intervals. A flow would otherwise chase spikes at the integers.
  const counts = testColumns(read.values, Number.isInteger);
  const rng = new Rng(settings.seed, 'dequantize');
  const values = mapColumns(read.values, counts, (value) => value + rng.uniform() - 0.5);
  const job = {
    where,
    name: 'x',
    values,
    context: read.theta,
    groupBy: read.theta,
    settings,
    reporter,
  };
  const {density, history} = await fitDensity(job);
  const training = {...read.report, ...history};
  const observer = {...read.state.observer, observation};
  return new LikelihoodPosterior(
    {method: 'nle', ...read.state, observer, counts, training},
    density,
    prior,
  );
}
