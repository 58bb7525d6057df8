import type * as tfl from '@tensorflow/tfjs-layers';
import {checkAllFinite, type Data} from '../../core/data';
import type {Reporter} from '../../core/progress';
import type {Scale} from '../flows/scaler';
import {readObservation, type Pairs} from '../input';
import type {Matrix64} from '../network/matrix';
import type {Warn} from '../../core/warnings';
import {checkDomain, fitDomain, rangeOf, type Domain, type ObservationCheck} from './domain';
import {applyFrozen, freeze, inputShapeOf, type NetworkState} from './network';

/** What turns an observation into the features that a density reads. */
export interface Observer {
  /** The shape of one x. */
  shape: number[];
  network?: NetworkState;
  domain: Domain;
}

function checkFeatures(where: string, {values, rows, width}: Matrix64): void {
  checkAllFinite(where, "the network's output", {values, shape: [rows, width]});
}

/** Freezes `model`, if there is one, and finds the features of all simulations and where they lie. */
export async function fitObserver(
  where: string,
  {x, shape}: Pairs,
  reporter: Reporter,
  model?: tfl.LayersModel,
  scales?: Scale[],
): Promise<{observer: Observer; features: Matrix64}> {
  if (!model) return {observer: {shape, domain: fitDomain(rangeOf(x, x.width), x)}, features: x};
  const network = await freeze(model, scales);
  const report = (done: number) => reporter.report({stage: 'summarizing', done, total: x.rows});
  const features = await applyFrozen(network, x, shape, report);
  checkFeatures(where, features);
  const range = rangeOf(x, inputShapeOf(model, shape).at(-1) ?? 1);
  return {observer: {shape, network, domain: fitDomain(range, features)}, features};
}

/** The features of one observation. `warn` is told if it lies outside what was simulated. */
export async function observe(
  where: string,
  {shape, network, domain}: Observer,
  observation: Data | number,
  warn?: Warn,
): Promise<{features: Matrix64; check: ObservationCheck}> {
  const x = readObservation(where, observation, shape);
  const features = network ? await applyFrozen(network, x, shape) : x;
  checkFeatures(where, features);
  const check = checkDomain(domain, x, features);
  if (check.outside) {
    warn?.(
      `the observation lies outside what was simulated: ${check.reason}. The posterior there is ` +
        'an extrapolation. Check its units, or widen the prior and simulate again.',
    );
  }
  return {features, check};
}
