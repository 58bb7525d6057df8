import * as bayes from 'tfjs-bayes';
import {nuts} from 'tfjs-bayes/inference';
import {fitBands} from '../sky/band-fit';
import {SCALED_BOUNDS} from '../sky/cosmology';
import type {CutOut} from '../sky/cut-out';
import {CutOutBands} from '../sky/cut-out-bands';
import type {Conditions} from '../sky/instrument';
import {momentsOf, type Estimate} from './estimate';
import {checkBeam, checkFit, checkUnits} from './likeness';

/** One more than the parameters and the beam's check take. */
const MIN_BANDS = 5;
const SAMPLER = {warmup: 150, samples: 1000, massMatrix: 'dense'} as const;

/** NUTS on the likelihood of a map's band powers. It applies to any map without a mask. */
export function likelihoodEstimator(cutOut: CutOut, conditions: Conditions) {
  const bands = new CutOutBands(cutOut, conditions);
  const {counts, multipoles} = bands;
  if (counts.length < MIN_BANDS) {
    throw new Error(
      `With pixels of ${conditions.pixel}′ and a beam of ${conditions.beam}′, these maps measure ` +
        `only ${counts.length} bands of the spectrum, and ${MIN_BANDS} are needed. Check --pixel ` +
        'and --beam, which are in arcminutes, or use a larger map.',
    );
  }

  return async (map: Float32Array, uneven?: string): Promise<Estimate> => {
    const observed = bands.measure(cutOut.periodogram(cutOut.whiten(map)));
    const plain = checkUnits(observed) ?? uneven;
    if (plain) return {warning: plain};
    const fit = fitBands(bands, observed);
    const warning =
      checkBeam(fit, counts, multipoles, bands.signalShares(fit.target)) ?? checkFit(fit);
    if (warning) return {warning};
    // A chain must start strictly inside the bounds.
    const start = fit.target.map((value) => 0.99 * value);
    const options = {...SAMPLER, initial: [start, start], bounds: SCALED_BOUNDS, seed: 0};
    const {samples} = await nuts(bands.likelihood(observed), options);
    // No weights are in doubt: the spread is that of the sky's own randomness, and so aleatoric.
    const {mean, covariance} = momentsOf(samples.flat());
    return {prediction: bayes.decompose([mean], [covariance])};
  };
}
