import fs from 'node:fs';
import {join} from 'node:path';
import * as bayes from 'tfjs-bayes';
import {loadModel, useBackend} from 'tfjs-bayes/node';
import {BAND_DRAWS} from '../compare/networks';
import {fitBands} from '../sky/band-fit';
import {Bands} from '../sky/bands';
import {FlatSky} from '../sky/flat-sky';
import {FIELD, SIZE} from '../sky/instrument';
import type {Estimate} from './estimate';
import {checkBeam, checkFit, checkNoiseless, checkUnits} from './likeness';

/** A copy of what `compare --only bands` writes. */
const TRAINED = join(__dirname, 'trained');

/** The shipped network on band powers. It applies to periodic maps under the paper's conditions. */
export async function networkEstimator() {
  await useBackend('wasm');
  const model = await loadModel(join(TRAINED, 'model'));
  const calibration = JSON.parse(fs.readFileSync(join(TRAINED, 'calibration.json'), 'utf8'));
  const sky = new FlatSky(SIZE, FIELD);
  const bands = new Bands(sky);
  const multipoles = bands.counts.map((_, band) => 50 * (band + 0.5));

  return async (map: Float32Array, uneven?: string): Promise<Estimate> => {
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
