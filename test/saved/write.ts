// Saves one of each kind of file for this version, with what it answers: npx tsx test/saved/write.ts
import {mkdirSync, writeFileSync} from 'node:fs';
import {join} from 'node:path';
import * as tf from '@tensorflow/tfjs';
import * as bayes from 'tfjs-bayes';
import {sampleWeights} from 'tfjs-bayes/inference';
import {saveCheckpoint, saveEnsemble, saveModel, savePosterior, useBackend} from 'tfjs-bayes/node';
import * as sbi from 'tfjs-bayes/sbi';
import {version} from '../../package.json';
import {answersOf} from './answers';
import {everyLayer, HEADS, images, sequences, withHead} from './models';

async function main() {
  const folder = join(__dirname, version);
  mkdirSync(folder); // It refuses to replace a release's files.
  const write = (name, value) => writeFileSync(join(folder, name), `${JSON.stringify(value)}\n`);
  await useBackend('wasm');

  const models = [await everyLayer(1), await everyLayer(2)];
  await saveModel(models[0], join(folder, 'model'));
  await saveEnsemble(models, join(folder, 'ensemble'));
  const {x, y} = images(100);
  const prediction = await bayes.predict(models[0], x, {seed: 1});
  const methods = [{method: 'temperature'}, {method: 'beta'}, {method: 'conformal', level: 0.9}];
  write(
    'calibrations.json',
    methods.map((options) => bayes.fitCalibration(prediction, y, options)),
  );

  const prior = sbi.boxUniform([-1], [1]);
  const data = await sbi.simulate(prior, ([a], rng) => [a + 0.3 * rng.normal()], {
    count: 500,
    seed: 1,
  });
  await savePosterior(
    await sbi.npe(prior, data, {hiddenUnits: 8, epochs: 10, seed: 1}),
    join(folder, 'posterior'),
  );

  const series = sequences(24);
  for (const head of HEADS) {
    const model = withHead(head);
    await bayes.fit(model, series.x, series.y, {epochs: 2, seed: 1});
    await saveModel(model, join(folder, 'heads', head));
    if (head === HEADS[0]) await saveCheckpoint(model, join(folder, 'checkpoint'));
  }
  const plain = tf.sequential({
    layers: [tf.layers.flatten({inputShape: [3, 1]}), tf.layers.dense({units: 1})],
  });
  await savePosterior(
    await bayes.fitLaplace(plain, series.x, series.y, {seed: 1}),
    join(folder, 'laplace'),
  );
  const sampled = await sampleWeights(plain, series.x, series.y, {
    warmup: 50,
    samples: 10,
    seed: 1,
  });
  await savePosterior(sampled, join(folder, 'sampled-weights'));

  write('inputs.json', images(2).x);
  write('answers.json', await answersOf(folder));
}

main();
