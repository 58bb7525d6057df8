import * as tf from '@tensorflow/tfjs';
import {mean} from 'd3-array';
import * as bayes from 'tfjs-bayes';
import {PIXEL_DRAWS} from '../pixels/score';
import type {CutOut} from '../sky/cut-out';
import {PAPER_CONDITIONS, SIZE} from '../sky/instrument';
import {L_MAX} from '../sky/spectrum';
import {REACH, skyOf, whiten, whiteningTaps} from '../sky/whitening-filter';
import {bandCheck} from './band-check';
import type {Estimator} from './estimate';
import {loadShipped} from './shipped';

/** Just past a spectrum's end, a cut-out's edges leave a few percent of the power just before it. */
const MAX_LEAK = 0.2;

/**
 * A real sky has power past the end of the training spectra, which would be taken for signal. A map
 * that has none is left alone, since removing what its edges spread there moves ω_b by half a σ.
 */
export function withinTrainingBand(whitened: Float32Array): Float32Array {
  const sky = skyOf(Math.sqrt(whitened.length));
  const modes = sky.modes(whitened);
  const [before, past] = [L_MAX - 100, L_MAX + 100].map((ell) =>
    mean(modes, (mode, k) => (Math.abs(sky.multipoles[k] - ell) < 50 ? mode ** 2 : undefined))!,
  );
  if (past < MAX_LEAK * before) return whitened;
  return sky.filter(
    whitened,
    Float32Array.from(sky.multipoles, (ell) => Number(ell <= L_MAX)),
  );
}

/** The shipped network on pixels. It applies to cut-outs under the paper's conditions. */
export async function pixelEstimator(cutOut: CutOut): Promise<Estimator> {
  const {model, calibration} = await loadShipped('pixels');
  const check = bandCheck(cutOut, PAPER_CONDITIONS);
  const taps = whiteningTaps();
  const side = SIZE - 2 * REACH;

  return async (map, uneven) => {
    const {warning} = check(map, uneven);
    if (warning) return {warning};
    const x = tf.tensor(withinTrainingBand(whiten(map, SIZE, taps)), [1, side, side, 1]);
    const raw = await bayes.predict(model, x, {samples: PIXEL_DRAWS, seed: 0});
    x.dispose();
    return {prediction: bayes.applyCalibration(raw, calibration)};
  };
}
