import fs from 'node:fs';
import {tmpdir} from 'node:os';
import {join} from 'node:path';
import * as tf from '@tensorflow/tfjs';
import * as bayes from 'tfjs-bayes';
import {loadModel} from 'tfjs-bayes/node';
import {run} from '../../examples/cmb/cli/train';
import {writeOutput} from '../../examples/cmb/cli/output';
import {predictMaps, score, splitMaps, viewOf} from '../../examples/cmb/training';
import {expectClose} from '../support/close';

jest.mock('tfjs-bayes/node', () => ({
  ...jest.requireActual('tfjs-bayes/node'),
  progressBar: () => () => {},
}));
const log = jest.spyOn(console, 'log').mockImplementation(() => {});

const root = fs.mkdtempSync(join(tmpdir(), 'cmb test '));
afterAll(() => fs.rmSync(root, {recursive: true}));

const readJson = (...path) => JSON.parse(fs.readFileSync(join(root, ...path), 'utf8'));

async function train(folder, flags) {
  await run([...flags.split(' '), '--backend', 'wasm', '--out', join(root, folder)]);
  return readJson(folder, 'results.json');
}

test('a short run learns, and its saved model and calibration give its scores again', async () => {
  const results = await train('short', '--size 33 --field 5 --maps 1000 --epochs 8 --samples 3');
  expect(results.maps).toEqual({training: 700, validation: 100, test: 200});
  // Guessing scores 1 and 2.61.
  expect(results.test.calibrated.summedMse).toBeLessThan(0.8);
  expect(results.test.calibrated.nll).toBeLessThan(1.8);
  expect(log.mock.calls.join()).toContain(results.test.calibrated.summedMse.toFixed(4));

  const {test: maps} = splitMaps(viewOf(results.settings), 0, 1000);
  const model = await loadModel(join(root, 'short', 'model'));
  const prediction = await predictMaps(model, maps, {samples: 3, seed: 0}, () => {});
  const calibrated = bayes.applyCalibration(prediction, readJson('short', 'calibration.json'));
  expect(score(calibrated, maps.targets)).toEqual(results.test.calibrated);
});

test.each([
  '--network vgg --method dropout --size 32',
  '--network alexnet --method reparam --size 17 --rho-l2 1e-5 --preprocessing scale',
  '--method dropconnect --size 21 --rate 0.1 --calibration beta',
])('the seed fixes a run with %s', async (flags) => {
  const scores = async (seed) => {
    const results = await train('tiny', `${flags} --maps 20 --epochs 1 --samples 2 --seed=${seed}`);
    return results.test.calibrated;
  };
  const first = await scores(0);
  expect(await scores(0)).toEqual(first);
  expect((await scores(-1)).nll).not.toBe(first.nll);
});

test('the splits share no map, and a kept map is the one that would be simulated', () => {
  const splits = Object.values(
    splitMaps(viewOf({size: 8, field: 5, preprocessing: 'whiten'}), 0, 50),
  );
  const firstPixels = () =>
    splits.flatMap((set) => [...set.batches(1)].map(({xs}) => xs.dataSync()[0]));
  const simulated = firstPixels();
  expect(new Set(simulated).size).toBe(50);
  expect(new Set(splits.flatMap((set) => set.targets.flat())).size).toBe(150);
  const kept = [];
  for (const set of splits) set.keep(({done}) => kept.push(done), 3 * 8 * 8 * 2);
  expect(kept).toEqual([1, 2, 3, 1, 2, 3, 1, 2, 3]);
  expect(firstPixels()).toEqual(simulated);
  const [{xs}] = splits[0].batches(1);
  expectClose(xs.dataSync(), splits[0].simulate(0), {absolute: 1e-4, relative: 0});
});

test('scores follow the paper: MSE is summed, and NLL has its 2π term', () => {
  const identity = [0, 1, 2].map((i) => [0, 1, 2].map((j) => Number(i === j)));
  const prediction = bayes.decompose([[[0, 0, 0]]], [[identity]]);
  const {summedMse, nll, coverage} = score(prediction, [[1, 1, 2]]);
  expectClose([summedMse, nll], [6, 3 + 1.5 * Math.log(2 * Math.PI)]);
  // χ²₃ is 3.53 at 68.3% and 8.05 at 95.5%.
  expect(coverage.map(({observed}) => observed)).toEqual([0, 1, 1]);
});

test('a failure to save leaves the earlier output as it was', async () => {
  const out = join(root, 'kept');
  await writeOutput(
    out,
    tf.sequential({layers: [tf.layers.dense({inputShape: [1], units: 1})]}),
    {run: 1},
    {run: 1},
  );
  await expect(writeOutput(out, 'no model', {run: 2}, {run: 2})).rejects.toThrow(/saveModel/);
  const names = ['calibration.json', 'model', 'results.json'];
  expect(fs.readdirSync(out)).toEqual(names);
  expect([names[0], names[2]].map((name) => readJson('kept', name))).toEqual([{run: 1}, {run: 1}]);
});

test.each([
  ['a file', 'file', 'file'],
  ['under a file', 'file', 'file/out'],
  ['a folder whose model is a file', 'a/model', 'a'],
  ['a folder whose results.json is a folder', 'b/results.json/x', 'b'],
])('--out is refused before any work when it is %s', async (_, file, out) => {
  fs.mkdirSync(join(root, file, '..'), {recursive: true});
  fs.writeFileSync(join(root, file), 'mine');
  await expect(run(['--out', join(root, out)])).rejects.toThrow(/^--out must be a folder/);
  expect(fs.readFileSync(join(root, file), 'utf8')).toBe('mine');
});
