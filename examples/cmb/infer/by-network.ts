import * as bayes from 'tfjs-bayes';
import {BAND_DRAWS} from '../compare/networks';
import {fitBands} from '../sky/band-fit';
import {Bands} from '../sky/bands';
import {FlatSky} from '../sky/flat-sky';
import {FIELD, SIZE} from '../sky/instrument';
import type {Estimator} from './estimate';
import {checkBeam, checkFit, checkNoiseless, checkUnits} from './likeness';
import {loadShipped} from './shipped';

/** The shipped network on band powers. It applies to periodic maps under the paper's conditions. */
export async function networkEstimator(): Promise<Estimator> {
  const {model, calibration} = await loadShipped('bands');
  const sky = new FlatSky(SIZE, FIELD);
  const bands = new Bands(sky);
  const multipoles = bands.counts.map((_, band) => 50 * (band + 0.5));

  return async (map, uneven) => {
    const modes = sky.modes(map);
    const observed = bands.average(bands.rings.measure(modes));
    // One fault often fails several checks. This order names its cause best.
    const plain = checkUnits(observed) ?? uneven ?? checkNoiseless(modes, sky);
    if (plain) return {warning: plain};
    const fit = fitBands(bands, observed);
    const warning = checkBeam(fit, bands.counts, multipoles) ?? checkFit(fit);
    if (warning) return {warning};
    const raw = await bayes.predict(model, [bands.summary(modes)], {samples: BAND_DRAWS, seed: 0});
    return {prediction: bayes.applyCalibration(raw, calibration)};
  };
}
