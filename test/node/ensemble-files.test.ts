import {mkdtemp, readdir, readFile, rm, truncate, writeFile} from 'node:fs/promises';
import {tmpdir} from 'node:os';
import {join} from 'node:path';
import * as tf from '@tensorflow/tfjs';
import * as bayes from 'tfjs-bayes';
import {loadEnsemble, loadModel, saveEnsemble} from 'tfjs-bayes/node';
import {leakedBy, onWasm} from '../support/backends';

onWasm();

let directory;
beforeEach(async () => (directory = await mkdtemp(join(tmpdir(), 'an ensemble é '))));
afterEach(() => rm(directory, {recursive: true}));

const ensemble = (...seeds) =>
  seeds.map((seed) =>
    tf.sequential({layers: [bayes.layers.flipoutDense({inputShape: [1], units: 2, seed})]}),
  );
const answer = (models) => bayes.predict(models, [1, 2], {noiseStd: 0, samples: 3, seed: 0});

test('an ensemble comes back whole, and each member is a standard model', async () => {
  const models = ensemble(1, 2, 3);
  await saveEnsemble(models, directory);
  for (const path of [directory, join(directory, 'ensemble.json')]) {
    expect(await answer(await loadEnsemble(path))).toEqual(await answer(models));
  }
  expect(await answer(await loadModel(join(directory, 'member-1')))).toEqual(
    await answer(models[1]),
  );
});

test('a smaller ensemble replaces a larger one', async () => {
  await saveEnsemble(ensemble(1, 2, 3), directory);
  await saveEnsemble(ensemble(4), directory);
  expect(await answer(await loadEnsemble(directory))).toEqual(await answer(ensemble(4)));
});

test('a save that fails leaves the earlier copy, and no drafts', async () => {
  await saveEnsemble(ensemble(1, 2), directory);
  await writeFile(join(directory, 'member-2'), 'a file where a folder is needed');
  await expect(saveEnsemble(ensemble(4, 5, 6), directory)).rejects.toThrow(/cannot write to/);
  const broken = ensemble(4, 5);
  broken[1].weights[0].write(tf.tensor([[NaN, 0]]));
  await expect(saveEnsemble(broken, directory)).rejects.toThrow(/member 1.*not finite/);
  await expect(saveEnsemble([], directory)).rejects.toThrow(/an array of models/);
  expect(await answer(await loadEnsemble(directory))).toEqual(await answer(ensemble(1, 2)));
  expect(await readdir(join(directory, 'member-0'))).toEqual(['model.json', 'weights.bin']);
});

test('a damaged member is named, and those before it are freed', async () => {
  await saveEnsemble(ensemble(1, 2), directory);
  await truncate(join(directory, 'member-1', 'weights.bin'), 4);
  const load = () => expect(loadEnsemble(directory)).rejects.toThrow(/member-1.*truncated/);
  expect(await leakedBy(load)).toBe(0);
});

test('the list is read as an editor saves it, or refused with a reason', async () => {
  const path = join(directory, 'ensemble.json');
  await expect(loadEnsemble(directory)).rejects.toThrow(/loadEnsemble: cannot load.*ensemble.json/);
  await saveEnsemble(ensemble(1, 2), directory);
  expect(await readFile(path, 'utf8')).toBe('{"version":1,"members":["member-0","member-1"]}');
  await writeFile(path, '\ufeff{"version": 1,\r\n"members": ["member-1"]}\r\n');
  expect(await answer(await loadEnsemble(directory))).toEqual(await answer(ensemble(2)));
  for (const [text, message] of [
    ['{"version": 2}', /format 2.*Update tfjs-bayes/],
    ['{"version": 1, "members": []}', /must hold a version, and members/],
    ['{"version": 1, "members": ["../member-0"]}', /folders beside it/],
    ['null', /must hold a version/],
    ['{"version": 1, "mem', /not valid JSON/],
  ] as const) {
    await writeFile(path, text);
    await expect(loadEnsemble(directory)).rejects.toThrow(message);
  }
});
