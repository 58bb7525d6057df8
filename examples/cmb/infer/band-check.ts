import {fitBands} from '../sky/band-fit';
import type {CutOut} from './cut-out';
import {CutOutBands} from './cut-out-bands';
import type {Conditions} from '../sky/instrument';
import {checkAliasing, checkBeam, checkFit, checkUnits} from './likeness';

/** One more than the parameters and the beam's check take. */
const MIN_BANDS = 5;

/** Measures the band powers of cut-outs, and checks that some spectrum in the prior fits them. */
export function bandCheck(cutOut: CutOut, conditions: Conditions) {
  const bands = new CutOutBands(cutOut, conditions);
  const {counts, multipoles} = bands;
  if (counts.length < MIN_BANDS) {
    throw new Error(
      `With pixels of ${conditions.pixel}′ and a beam of ${conditions.beam}′, these maps measure ` +
        `only ${counts.length} bands of the spectrum, and ${MIN_BANDS} are needed. Check --pixel ` +
        'and --beam, which are in arcminutes, or use a larger map.',
    );
  }

  return (map: Float32Array, uneven?: string) => {
    const observed = bands.measure(cutOut.periodogram(cutOut.whiten(map)));
    const plain = checkUnits(observed) ?? uneven;
    if (plain) return {warning: plain};
    const fit = fitBands(bands, observed);
    const warning =
      (cutOut.isProjected ? undefined : checkAliasing(fit, counts, bands.aliased)) ??
      checkBeam(fit, counts, multipoles, bands.signalShares(fit.target)) ??
      checkFit(fit);
    return warning ? {warning} : {best: fit.target, likelihood: bands.likelihood(observed)};
  };
}
