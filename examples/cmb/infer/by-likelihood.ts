import * as bayes from 'tfjs-bayes';
import {nuts} from 'tfjs-bayes/inference';
import {SCALED_BOUNDS} from '../sky/cosmology';
import type {CutOut} from './cut-out';
import type {Conditions} from '../sky/instrument';
import {bandCheck} from './band-check';
import {momentsOf, type Estimator} from './estimate';

const SAMPLER = {warmup: 150, samples: 1000, massMatrix: 'dense'} as const;

/** NUTS on the likelihood of a map's band powers. It applies to any map without a mask. */
export function likelihoodEstimator(cutOut: CutOut, conditions: Conditions): Estimator {
  const check = bandCheck(cutOut, conditions);
  return async (map, uneven) => {
    const {warning, best, likelihood} = check(map, uneven);
    if (warning !== undefined) return {warning};
    // A chain must start strictly inside the bounds.
    const start = best.map((value) => 0.99 * value);
    const options = {...SAMPLER, initial: [start, start], bounds: SCALED_BOUNDS, seed: 0};
    const {samples} = await nuts(likelihood, options);
    // No weights are in doubt: the spread is that of the sky's own randomness, and so aleatoric.
    const {mean, covariance} = momentsOf(samples.flat());
    return {prediction: bayes.decompose([mean], [covariance])};
  };
}
