import {readFileSync} from 'node:fs';
import {join} from 'node:path';
import * as bayes from 'tfjs-bayes';
import {loadEnsemble, loadModel, loadPosterior} from 'tfjs-bayes/node';

/** What a release's files answer. None of it is random, since noise may differ between releases. */
export async function answersOf(folder) {
  const read = (name) => JSON.parse(readFileSync(join(folder, name), 'utf8'));
  const [x, options] = [read('inputs.json'), {method: 'meanWeights'}];
  const model = await loadModel(join(folder, 'model'));
  const prediction = await bayes.predict(model, x, options);
  const ensemble = await bayes.predict(await loadEnsemble(join(folder, 'ensemble')), x, options);
  const posterior = await loadPosterior(join(folder, 'posterior'));
  return {
    configs: model.layers.map((layer) => ({...layer.getConfig(), name: layer.getClassName()})),
    numbers: {
      kl: bayes.klDivergence(model),
      model: [prediction.mean, prediction.covariance],
      ensemble: [ensemble.mean, ensemble.covariance],
      calibrated: read('calibrations.json').map(
        (one) => bayes.applyCalibration(prediction, one).covariance,
      ),
      posterior: await posterior.logProb([[-0.5], [0.1], [0.7]], [0.2]),
    },
  };
}
