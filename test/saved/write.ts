// Saves one of each kind of file for this version, with what it answers: npx tsx test/saved/write.ts
import {mkdirSync, writeFileSync} from 'node:fs';
import {join} from 'node:path';
import * as bayes from 'tfjs-bayes';
import {saveEnsemble, saveModel, savePosterior, useBackend} from 'tfjs-bayes/node';
import * as sbi from 'tfjs-bayes/sbi';
import {version} from '../../package.json';
import {answersOf} from './answers';
import {everyLayer, images} from './models';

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

  write('inputs.json', images(2).x);
  write('answers.json', await answersOf(folder));
}

main();
