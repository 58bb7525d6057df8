// What the default command does, once its flags are checked.
import * as tf from '@tensorflow/tfjs';
import {mean} from 'd3-array';
import type {Prediction} from 'tfjs-bayes';
import {progressBar} from 'tfjs-bayes/node';
import {buildNetwork} from '../networks';
import {physicalPrediction, physicalValues, PRIOR} from '../sky/cosmology';
import {assess, predictMaps, splitMaps, train, viewOf} from '../training';
import {formatScores, table, UNITS} from './print';
import type {Settings} from './train';

/** For each set. Maps beyond it are simulated again in each epoch. */
const BYTES_FOR_MAPS = 2 ** 29;

/** For each parameter, in physical units: the error over all maps, and the first map's estimate. */
function describeParameters(prediction: Prediction, targets: number[][]) {
  const [found, truths] = [physicalPrediction(prediction), targets.map(physicalValues)];
  return PRIOR.map(({name}, i) => ({
    name,
    rmse: Math.sqrt(mean(truths, (truth, n) => (found.mean[n][i] - truth[i]) ** 2)!),
    example: {
      truth: truths[0][i],
      mean: found.mean[0][i],
      std: found.std[0][i],
      aleatoricStd: found.aleatoricStd[0][i],
      epistemicStd: found.epistemicStd[0][i],
    },
  }));
}

export async function runExperiment(settings: Settings) {
  const [start, onProgress] = [performance.now(), progressBar()];
  const splits = splitMaps(viewOf(settings), settings.seed, settings.maps);
  const {training, validation, test} = splits;
  for (const maps of [validation, training]) maps.keep(onProgress, BYTES_FOR_MAPS);

  const stepsPerEpoch = Math.ceil(training.count / settings.batchSize);
  const model = buildNetwork({...settings, steps: settings.epochs * stepsPerEpoch});
  const recipe = {...settings, optimizer: 'adam', stepsPerEpoch} as const;
  const {history} = await train(model, recipe, {training, validation, onProgress});

  const draws = {samples: settings.samples, seed: settings.seed};
  const found = await assess(
    (maps) => predictMaps(model, maps, draws, onProgress),
    splits,
    settings.calibration,
  );
  const results = {
    version: 1,
    settings,
    backend: tf.getBackend(),
    maps: {training: training.count, validation: validation.count, test: test.count},
    test: found.test,
    validation: found.validation,
    calibration: found.calibration,
    parameters: describeParameters(found.calibrated, test.targets),
    history,
    seconds: (performance.now() - start) / 1000,
    peakMegabytes: Math.round(process.resourceUsage().maxRSS / 1024),
  };
  return {model, results};
}

export function formatReport(results: Awaited<ReturnType<typeof runExperiment>>['results']) {
  const {settings, maps, calibration, backend, seconds} = results;
  const {network, method, size, field} = settings;
  const header = ['first test map', 'true', 'estimate', '1σ', 'aleatoric', 'epistemic'];
  const rows = results.parameters.map(({rmse, example}, i) => [
    UNITS[i].label,
    ...[...Object.values(example), rmse].map(UNITS[i].show),
  ]);
  return `
${network} with ${method}, ${size}×${size} maps of ${field}°: ${seconds.toFixed(0)} s on ${backend}
Trained on ${maps.training} maps, calibrated on ${maps.validation} (Σ × ${calibration.scale.toPrecision(3)}), scored on ${maps.test}

${formatScores(results.test)}

As in the paper, parameters are scaled to [−1, 1], MSE is summed over the three, NLL includes
its 2π term, and coverage is the share of maps whose true parameters lie in the ellipsoid.

${table([[...header, 'RMSE, all maps'], ...rows])}`;
}
