import type * as tfl from '@tensorflow/tfjs-layers';
import {checkAllFinite, type Data} from '../../core/data';
import type {Reporter} from '../../core/progress';
import type {Scale} from '../data/scaler';
import {readObservation, type Pairs} from '../data/input';
import type {Table64} from '../data/tables';
import type {Warn} from '../../core/warnings';
import {checkDomain, fitDomain, rangeOf, type Domain, type ObservationCheck} from './domain';
import {applyFrozen, freeze, inputShapeOf, type NetworkState} from './network';

/** What turns an observation into the features that a density reads. */
export interface FeatureExtractor {
  /** The shape of one x. */
  shape: number[];
  network?: NetworkState;
  domain: Domain;
}

/** Freezes `model`, if there is one, and finds the features of all simulations and where they lie. */
export async function fitExtractor(
  where: string,
  {x, shape}: Pairs,
  reporter: Reporter,
  model?: tfl.LayersModel,
  scales?: Scale[],
): Promise<{observer: FeatureExtractor; features: Table64}> {
  if (!model) return {observer: {shape, domain: fitDomain(rangeOf(x, x.shape[1]), x)}, features: x};
  const network = await freeze(model, scales);
  const report = (done: number) => reporter.report({stage: 'summarizing', done, total: x.shape[0]});
  const features = await applyFrozen(network, x, shape, report);
  checkAllFinite(where, "the network's output", features);
  const range = rangeOf(x, inputShapeOf(model, shape).at(-1) ?? 1);
  return {observer: {shape, network, domain: fitDomain(range, features)}, features};
}

/** The features of one observation. `warn` is told if it lies outside what was simulated. */
export async function extractFeatures(
  where: string,
  {shape, network, domain}: FeatureExtractor,
  observation: Data | number,
  warn?: Warn,
): Promise<{features: Table64; check: ObservationCheck}> {
  const x = readObservation(where, observation, shape);
  const features = network ? await applyFrozen(network, x, shape) : x;
  checkAllFinite(where, "the network's output", features);
  const check = checkDomain(domain, x, features);
  if (check.outside) {
    warn?.(
      `the observation lies outside what was simulated: ${check.reason}. The posterior there is ` +
        'an extrapolation. Check its units, or widen the prior and simulate again.',
    );
  }
  return {features, check};
}
