import {readFileSync} from 'node:fs';
import {join} from 'node:path';
import * as tf from '@tensorflow/tfjs';
import * as bayes from 'tfjs-bayes';
import {leakedBy, onWasm} from '../support/backends';
import {expectClose} from '../support/close';
import {ExponentialTailsHead} from './exponential-tails-head';
import {SwagPosterior} from './swag-posterior';

onWasm();

/** y = sin 2x, with Laplace noise of scale 0.2. */
function rows(count, seed) {
  const rng = new bayes.Rng(seed);
  const x = Array.from({length: count}, () => 2 * rng.uniform() - 1);
  return {x, y: x.map((v) => Math.sin(2 * v) + 0.2 * Math.log(rng.uniform() / rng.uniform()))};
}

test.each(['exponential-tails-head.ts', 'swag-posterior.ts'])(
  '%s is under 60 lines, and imports only public entries',
  (name) => {
    const source = readFileSync(join(__dirname, name), 'utf8');
    expect(source.split('\n').length).toBeLessThan(60);
    expect(source.match(/from '.*'/g)).toEqual(["from '@tensorflow/tfjs'", "from 'tfjs-bayes'"]);
  },
);

test("a user's head and posterior are trained, predicted and calibrated with", async () => {
  const [train, held, fresh] = [rows(600, 1), rows(500, 2), rows(1000, 3)];
  const dense = (seed, args) =>
    tf.layers.dense({kernelInitializer: tf.initializers.glorotNormal({seed}), ...args});
  const model = tf.sequential({
    layers: [
      dense(1, {inputShape: [1], units: 12}),
      tf.layers.activation({activation: 'tanh'}),
      dense(2, {units: 2}),
      new ExponentialTailsHead(),
    ],
  });
  model.compile({optimizer: tf.train.adam(0.02), loss: bayes.losses.nll(model)});
  const posterior = new SwagPosterior(model);
  const onEpochEnd = (epoch) => void (epoch >= 40 && posterior.record());
  await bayes.fit(model, train.x, train.y, {
    epochs: 60,
    batchSize: 100,
    seed: 1,
    callbacks: {onEpochEnd},
  });

  const options = {samples: 20, seed: 1};
  const leaked = await leakedBy(async () => {
    const p = await bayes.predict(posterior, [-0.5, 0.5], options);
    expectClose(p.mean, [-Math.sin(1), Math.sin(1)], {absolute: 0.08});
    expectClose(p.aleatoricStd, [0.2 * Math.SQRT2, 0.2 * Math.SQRT2], {relative: 0.2});
    expect(Math.min(...p.epistemicStd.flat())).toBeGreaterThan(0.005);

    // The entropy of the noise is 1 + ln 0.4.
    const densities = await bayes.logPredictiveDensity(posterior, fresh.x, fresh.y, options);
    expectClose(densities.reduce((a, b) => a + b) / 1000, -1 - Math.log(0.4), {absolute: 0.08});

    const [before, after] = [held, fresh].map(({x}) => bayes.predict(posterior, x, options));
    const calibration = bayes.fitCalibration(await before, held.y, {
      method: 'conformal',
      level: 0.5,
    });
    // A Gaussian's central half is 1.38 times as wide as that of Laplace noise of equal variance.
    expectClose(calibration.scale, 1 / 1.376 ** 2, {relative: 0.3});
    const calibrated = bayes.applyCalibration(await after, calibration);
    expectClose(bayes.coverage(calibrated, fresh.y, [0.5]), 0.5, {absolute: 0.05});
  });
  expect(leaked).toBe(0);
  posterior.dispose();
});
