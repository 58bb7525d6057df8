import fs from 'node:fs';
import {tmpdir} from 'node:os';
import {join} from 'node:path';
import {useBackend} from 'tfjs-bayes/node';
import {trainOnCutOuts} from '../../examples/cmb/pixels/train';
import {run} from '../../examples/cmb/commands/pixels';
import {run as rescore} from '../../examples/cmb/commands/rescore';

jest.mock('tfjs-bayes/node', () => ({
  ...jest.requireActual('tfjs-bayes/node'),
  progressBar: () => () => {},
}));
const log = jest.spyOn(console, 'log').mockImplementation(() => {});

const root = fs.mkdtempSync(join(tmpdir(), 'cmb pixels '));
afterAll(() => fs.rmSync(root, {recursive: true}));

test.each(['alexnet', 'vgg'])(
  'a stopped run of %s goes on to the same weights',
  async (network) => {
    await useBackend('wasm');
    const settings = {network, size: 80, epochs: 2, stepsPerEpoch: 3, learningRate: 0.004, seed: 1};
    const train = async (name, onProgress = () => {}) => {
      const {model} = await trainOnCutOuts(settings, join(root, network, name), onProgress);
      return model.getWeights().map((weights) => weights.dataSync());
    };
    function stop({done}) {
      if (done === 5) throw new Error('Stopped.');
    }
    await expect(train('parts', stop)).rejects.toThrow('Stopped.');
    expect(fs.existsSync(join(root, network, 'parts', 'checkpoint.json'))).toBe(true);
    expect(await train('parts')).toEqual(await train('whole'));
  },
);

test('a short run on small cut-outs beats guessing', async () => {
  const out = join(root, 'short');
  await run([
    ...'--size 80 --epochs 2 --steps-per-epoch 150 --test-maps 100 --out'.split(' '),
    out,
  ]);
  const {test} = JSON.parse(fs.readFileSync(join(out, 'results.json'), 'utf8'));
  // Guessing scores a third on each parameter. The amplitude is learned first.
  expect(test.mse[2]).toBeLessThan(0.15);
  expect(test.calibrated.summedMse).toBeLessThan(0.8);
});

test('the shipped network beats the paper’s best on fresh maps', async () => {
  await rescore(['--maps', '200', '--seed', '7']);
  const [, mse, nll] = /after calibration +(\S+) +(\S+)/.exec(log.mock.lastCall[0]).map(Number);
  expect(mse).toBeLessThan(0.04);
  expect(nll).toBeLessThan(-3.62);
});
