import {createHash} from 'node:crypto';
import fs from 'node:fs';
import {tmpdir} from 'node:os';
import {join} from 'node:path';
import * as tf from '@tensorflow/tfjs';
import * as bayes from 'tfjs-bayes';
import {MapSet} from '../../examples/cmb/dataset';
import {drawsOfTargets} from '../../examples/cmb/reproduce/draws';
import {trainOnMaps} from '../../examples/cmb/training';
import {sampleMoments} from '../../src/core/math/statistics';
import {onWasm} from '../support/backends';
import {expectClose} from '../support/close';

onWasm();
const root = fs.mkdtempSync(join(tmpdir(), 'cmb training '));
afterAll(() => fs.rmSync(root, {recursive: true}));

const training = new MapSet({size: 32, field: 5, preprocessing: 'whiten', seed: 0}, 'training', 20);
const recipe = {
  network: 'vgg',
  size: 32,
  epochs: 4,
  stepsPerEpoch: 7,
  batchSize: 4,
  learningRate: 1e-3,
  samples: 2,
  seed: 0,
};

test.each(['flipout', 'dropout'])(
  '%s goes on from a checkpoint to the very same weights',
  async (method) => {
    const train = async (course, onProgress = () => {}) => {
      const {model, history} = await trainOnMaps(
        {...recipe, method},
        {training, ...course},
        onProgress,
      );
      return {
        history,
        weights: createHash('sha256')
          .update(
            model
              .getWeights()
              .map((weight) => weight.dataSync())
              .join(),
          )
          .digest('hex'),
      };
    };
    const [checkpoint, stop] = [join(root, method), new AbortController()];
    const stopped = train(
      {checkpoint, signal: stop.signal},
      ({done}) => done === 17 && stop.abort(),
    );
    await expect(stopped).rejects.toThrow(/abort/);
    const steps = [];
    const resumed = await train({checkpoint}, ({total}) => steps.push(total));
    expect(new Set(steps)).toEqual(new Set([14]));
    expect(resumed).toEqual(await train({}));
    expect(await train({checkpoint})).toEqual(resumed);
  },
);

test('draws of the targets have the calibrated moments', async () => {
  const rhoInitializer = tf.initializers.constant({value: -1});
  const layers = [
    bayes.layers.flipoutDense({inputShape: [2], units: 4, rhoInitializer, seed: 1}),
    bayes.layers.gaussianHead({dimensions: 3, seed: 2}),
  ];
  const model = tf.sequential({layers});
  const options = {samples: 8, seed: 3};
  const {mean, covariance} = await bayes.predict(model, [[1, -2]], options);
  const draws = await drawsOfTargets(model, tf.tensor([[1, -2]]), {
    ...options,
    count: 40_000,
    scale: 4,
  });
  const moments = sampleMoments(draws.map(([row]) => row.map((value) => value / 2)));
  expectClose(
    moments.mean,
    mean[0].map((value) => value / 2),
    {absolute: 0.03},
  );
  expectClose(moments.covariance.flat(), covariance[0].flat(), {absolute: 0.03, relative: 0.03});
});
