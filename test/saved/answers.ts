import {existsSync, readFileSync} from 'node:fs';
import {join} from 'node:path';
import * as bayes from 'tfjs-bayes';
import {loadCheckpoint, loadEnsemble, loadModel, loadPosterior} from 'tfjs-bayes/node';
import {HEADS, sequences, withHead} from './models';

const configsOf = (model) =>
  model.layers.map((layer) => ({...layer.getConfig(), name: layer.getClassName()}));

/** The answers of the kinds of file that came with 0.2.0. */
async function laterAnswersOf(folder) {
  const [configs, numbers] = [[], {}];
  if (!existsSync(join(folder, 'heads'))) return {configs, numbers};
  const moments = async (models, method = 'meanWeights') => {
    const {mean, covariance} = await bayes.predict(models, sequences(2).x, {method});
    return [mean, covariance];
  };
  for (const head of HEADS) {
    const model = await loadModel(join(folder, 'heads', head));
    configs.push(...configsOf(model));
    numbers[head] = await moments(model);
  }
  const resumed = withHead(HEADS[0], 2);
  const {initialEpoch} = await loadCheckpoint(join(folder, 'checkpoint'), resumed);
  numbers.checkpoint = [initialEpoch, await moments(resumed)];
  // These predict in closed form, or from all their stored draws.
  for (const name of ['laplace', 'sampled-weights']) {
    numbers[name] = await moments(await loadPosterior(join(folder, name)), 'monteCarlo');
  }
  return {configs, numbers};
}

/** What a release's files answer. None of it is random, since noise may differ between releases. */
export async function answersOf(folder) {
  const read = (name) => JSON.parse(readFileSync(join(folder, name), 'utf8'));
  const [x, options] = [read('inputs.json'), {method: 'meanWeights'}];
  const model = await loadModel(join(folder, 'model'));
  const prediction = await bayes.predict(model, x, options);
  const ensemble = await bayes.predict(await loadEnsemble(join(folder, 'ensemble')), x, options);
  const posterior = await loadPosterior(join(folder, 'posterior'));
  const later = await laterAnswersOf(folder);
  return {
    configs: [...configsOf(model), ...later.configs],
    numbers: {
      ...later.numbers,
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
