import fs from 'node:fs';
import {join} from 'node:path';
import * as tf from '@tensorflow/tfjs';
import * as bayes from 'tfjs-bayes';
import {loadCheckpoint, loadModel} from 'tfjs-bayes/node';
import {version} from '../../package.json';
import {onWasm} from '../support/backends';
import {expectClose} from '../support/close';
import {answersOf} from './answers';
import {withDefaultBiases, x, y} from './fixed-biases';
import * as heads from './head-checkpoints';
import {KINDS, read} from './kinds';

onWasm();
const releases = fs.readdirSync(__dirname).filter((name) => /^\d/.test(name));
const recorded = (release) => read(join(__dirname, release, 'answers.json'));

test.each(releases)('the files of %s open whole, and answer as they did', async (release) => {
  const {configs, numbers} = await answersOf(join(__dirname, release));
  const then = recorded(release);
  expect(JSON.parse(JSON.stringify(configs))).toMatchObject(then.configs);
  expect(Object.keys(numbers).sort()).toEqual(Object.keys(then.numbers).sort());
  for (const [name, values] of Object.entries(then.numbers)) {
    expectClose(numbers[name], values, KINDS[name]?.tolerance);
  }
});

test('this version has its files, with a layer of every class', () => {
  const classes = Object.values(bayes).flatMap((item) => item.className ?? []);
  expect(classes.length).toBe(Object.keys(bayes.layers).length);
  expect(recorded(version).configs.map(({name}) => name)).toEqual(expect.arrayContaining(classes));
});

test('a checkpoint of 0.2.0 opens in a model whose biases have since become random', async () => {
  const folder = join(__dirname, '0.2.0', 'fixed-biases');
  const model = withDefaultBiases(2);
  const {initialEpoch} = await loadCheckpoint(folder, model);
  const {mean, std} = await bayes.predict(model, x, {method: 'meanWeights'});
  expectClose([mean, std], read(join(folder, 'answers.json')));
  const {history} = await bayes.fit(model, x, y, {initialEpoch, epochs: 6, seed: 1});
  expect([initialEpoch, history.beta]).toEqual([5, [1]]);
});

test.each([
  ['countHead', 'count-checkpoint'],
  ['mixtureHead', 'mixture-checkpoint'],
] as const)(
  'a checkpoint of 0.2.0 opens in a %s, and the model can be saved',
  async (kind, name) => {
    const folder = join(__dirname, '0.2.0', name);
    const model = heads.withHead(kind, 2);
    const {initialEpoch, history} = await loadCheckpoint(folder, model);
    let saved;
    await model.save(tf.io.withSaveHandler(async (artifacts) => (saved = artifacts) as never));
    for (const one of [model, await bayes.loadModel(tf.io.fromMemory(saved))]) {
      const {mean, std} = await bayes.predict(one, heads.x, {method: 'meanWeights'});
      expectClose([mean, std], read(join(folder, 'answers.json')));
    }
    const more = await bayes.fit(model, heads.x, heads.y, {initialEpoch, epochs: 30, seed: 1});
    expect(more.history.nll).toHaveLength(10);
    expect(more.history.nll.at(-1)).toBeLessThan(history.nll[0]);
  },
);

test('a Laplace posterior of 0.2.0 keeps the blocks that it had for layers on sequences', async () => {
  const folder = join(__dirname, '0.2.0', 'recurrent-laplace');
  const [posterior, steps] = [await loadModel(folder), [[[1], [0.5], [-1], [2]]]];
  const {mean, std} = await bayes.predict(posterior, steps);
  expectClose([mean, std], read(join(folder, 'answers.json')));
});
