import {existsSync} from 'node:fs';
import {basename, join} from 'node:path';
import * as bayes from 'tfjs-bayes';
import {loadEnsemble, loadModel} from 'tfjs-bayes/node';
import {KINDS, read} from './kinds';
import {HEADS} from './models';

const configsOf = (model) =>
  model.layers.map((layer) => ({...layer.getConfig(), name: layer.getClassName()}));

/** What a release's files answer. An early release lacks some kinds. */
export async function answersOf(folder) {
  const has = (name) => existsSync(join(folder, name));
  const [x, options] = [read(join(folder, 'inputs.json')), {method: 'meanWeights'}];
  const model = await loadModel(join(folder, 'model'));
  const prediction = await bayes.predict(model, x, options);
  const ensemble = await bayes.predict(await loadEnsemble(join(folder, 'ensemble')), x, options);
  const configs = configsOf(model);
  for (const head of has('heads') ? HEADS : []) {
    configs.push(...configsOf(await loadModel(join(folder, 'heads', head))));
  }
  const numbers = {
    kl: bayes.klDivergence(model),
    model: [prediction.mean, prediction.covariance],
    ensemble: [ensemble.mean, ensemble.covariance],
    calibrated: read(join(folder, 'calibrations.json')).map(
      (one) => bayes.applyCalibration(prediction, one).covariance,
    ),
  };
  for (const [name, {answer}] of Object.entries(KINDS)) {
    if (has(name)) numbers[basename(name)] = await answer(join(folder, name));
  }
  return {configs, numbers};
}
