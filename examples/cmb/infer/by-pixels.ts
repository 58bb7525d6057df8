import * as tf from '@tensorflow/tfjs';
import * as bayes from 'tfjs-bayes';
import {PIXEL_DRAWS} from '../cli/pixels';
import '../networks/log-power';
import {PAPER_CONDITIONS, SIZE} from '../sky/instrument';
import {REACH, whiten, whiteningTaps} from '../sky/whitening-filter';
import {bandCheck} from './band-check';
import type {CutOut} from './cut-out';
import type {Estimator} from './estimate';
import {loadShipped} from './shipped';

/** The shipped network on pixels. It applies to cut-outs under the paper's conditions. */
export async function pixelEstimator(cutOut: CutOut): Promise<Estimator> {
  const {model, calibration} = await loadShipped('pixels');
  const [check, taps] = [bandCheck(cutOut, PAPER_CONDITIONS), whiteningTaps()];
  const side = SIZE - 2 * REACH;

  return async (map, uneven) => {
    const {warning} = check(map, uneven);
    if (warning) return {warning};
    const x = tf.tensor(whiten(map, SIZE, taps), [1, side, side, 1]);
    const raw = await bayes.predict(model, x, PIXEL_DRAWS).finally(() => x.dispose());
    return {prediction: bayes.applyCalibration(raw, calibration)};
  };
}
