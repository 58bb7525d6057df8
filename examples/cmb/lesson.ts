// Infers three cosmological parameters, with error bars, from maps of the cosmic microwave background.
// Run it with: npx tsx examples/cmb/lesson.ts
import {mkdirSync, writeFileSync} from 'node:fs';
import * as tf from '@tensorflow/tfjs';
import * as bayes from 'tfjs-bayes';
import {progressBar, useFastestBackend} from 'tfjs-bayes/node';
import {trianglePlot} from 'tfjs-bayes/plot';
import {LogPower} from './networks/log-power';
import {cosmologyAt, LABELS, physicalValues, PRIOR} from './sky/cosmology';
import {FlatSky} from './sky/flat-sky';
import {inputGains} from './sky/preprocessing';
import {temperatureSpectrum} from './sky/spectrum';

const SIZE = 64;
const sky = new FlatSky(SIZE, 10); // Its side is 10°.
const whitening = inputGains(sky, 'whiten'); // Or the largest scales would drown the rest.
const rng = new bayes.Rng(0);

/** Draws cosmologies from the prior, and one sky for each. */
function simulate(count: number) {
  const points = Array.from({length: count}, () => PRIOR.map(() => 2 * rng.uniform() - 1));
  const pixels = new Float32Array(count * SIZE ** 2);
  points.forEach((point, n) => {
    const spectrum = temperatureSpectrum(cosmologyAt(point));
    pixels.set(sky.simulate(spectrum, rng, whitening), n * SIZE ** 2);
  });
  return {x: tf.tensor(pixels, [count, SIZE, SIZE, 1]), y: points.map(physicalValues)};
}

async function main() {
  await useFastestBackend();

  // 1. Simulate. The targets stay in their own units.
  const [training, validation, test] = [12_000, 1000, 1000].map(simulate);

  // 2. Build. Flipout layers learn a range for each weight, and the head predicts a covariance.
  // Such a sky's information is all in its power, so the network learns which scales to measure.
  const model = tf.sequential({
    layers: [
      tf.layers.inputLayer({inputShape: [SIZE, SIZE, 1]}),
      bayes.layers.flipoutConv2d({filters: 32, kernelSize: 15, strides: 5, seed: 1}),
      new LogPower(),
      bayes.layers.flipoutDense({units: 64, activation: 'swish', seed: 2}),
      bayes.layers.gaussianHead({dimensions: 3, seed: 3}),
    ],
  });

  // 3. Train. `fit` adds a term, the KL, that keeps each weight's range wide unless the data narrow it.
  // The logged NLL is far below zero only because A_s is so small in its own units.
  const [epochs, batchSize, rate] = [4, 32, 0.01];
  model.compile({optimizer: bayes.optimizers.muon(rate), loss: bayes.losses.nll(model)});
  const callbacks = bayes.callbacks.cosineDecay(rate, (epochs * training.y.length) / batchSize);
  const options = {epochs, batchSize, callbacks, seed: 4, onProgress: progressBar()};
  await bayes.fit(model, training.x, training.y, options);

  // 4. Calibrate on maps that training did not see, and check the coverage on others.
  const raw = await bayes.predict(model, test.x, {seed: 5});
  await bayes.calibrate(model, validation.x, validation.y, {seed: 6});
  const prediction = await bayes.predict(model, test.x, {seed: 5});
  for (const [when, one] of Object.entries({Before: raw, After: prediction})) {
    const [share] = bayes.coverage(one, test.y, [0.683]);
    console.log(
      `${when} calibration, the 68.3% region holds ${(100 * share).toFixed(1)}% of the truths.`,
    );
  }

  // 5. Plot what the first test map says. More training maps would shrink only the epistemic part.
  const {mean, covariance, std, epistemicStd} = prediction;
  const rows = PRIOR.map(({symbol, low, high}, i) => {
    const [truth, estimate, error, epistemic] = [test.y, mean, std, epistemicStd].map(([row]) =>
      row[i].toPrecision(3),
    );
    const errorWithNoMap = ((high - low) / Math.sqrt(12)).toPrecision(3);
    return [symbol, {truth, estimate, error, epistemic, errorWithNoMap}];
  });
  console.table(Object.fromEntries(rows));
  const posterior = {mean: mean[0], covariance: covariance[0]};
  mkdirSync('runs', {recursive: true});
  writeFileSync('runs/lesson.svg', trianglePlot(posterior, {labels: LABELS, truth: test.y[0]}));
  console.log('Wrote runs/lesson.svg');
}

void main();
