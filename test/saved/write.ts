// Saves one of each kind of file for this version, with what it answers: npx tsx test/saved/write.ts
import {mkdirSync} from 'node:fs';
import {join} from 'node:path';
import * as bayes from 'tfjs-bayes';
import {saveEnsemble, saveModel, useBackend} from 'tfjs-bayes/node';
import {version} from '../../package.json';
import {answersOf} from './answers';
import {KINDS, write} from './kinds';
import {everyLayer, images} from './models';

async function main() {
  const folder = join(__dirname, version);
  mkdirSync(folder); // It refuses to replace a release's files.
  await useBackend('wasm');

  const models = [await everyLayer(1), await everyLayer(2)];
  await saveModel(models[0], join(folder, 'model'));
  await saveEnsemble(models, join(folder, 'ensemble'));
  const {x, y} = images(100);
  const prediction = await bayes.predict(models[0], x, {seed: 1});
  const methods = [{method: 'temperature'}, {method: 'beta'}, {method: 'conformal', level: 0.9}];
  write(
    join(folder, 'calibrations.json'),
    methods.map((options) => bayes.fitCalibration(prediction, y, options)),
  );
  write(join(folder, 'inputs.json'), images(2).x);

  for (const [name, {save}] of Object.entries(KINDS)) await save(join(folder, name));
  write(join(folder, 'answers.json'), await answersOf(folder));
}

main();
