import * as tf from '@tensorflow/tfjs';
import * as bayes from 'tfjs-bayes';
import * as sbi from 'tfjs-bayes/sbi';
import {leakedBy, onEachBackend, onWasm} from '../support/backends';
import {expectClose} from '../support/close';
import {BRIEF, listening, simulate, SMALL, summarize} from './models';

/** A 6×6 image of mean 100 + 10θ and noise 30: its average measures θ to ±0.5. */
const image = {
  prior: sbi.normal([0], [1]),
  simulator: ([theta], rng) =>
    Array.from({length: 6}, () =>
      Array.from({length: 6}, () => 100 + 10 * theta + 30 * rng.normal()),
    ),
};
const observed = image.simulator([1], {normal: () => 0});
const exact = [0.8, Math.sqrt(0.2)];

async function momentsOf(posterior) {
  const {mean, std} = summarize(await posterior.sample(observed, {count: 2000, seed: 1}));
  return [mean, std];
}

const weightsOf = (model) => model.getWeights().map((weight) => Array.from(weight.dataSync()));
const seeded = (seed) => tf.initializers.glorotNormal({seed});

function convolutional(...middle) {
  const first = {
    inputShape: [6, 6, 1],
    filters: 2,
    kernelSize: 2,
    strides: 2,
    kernelInitializer: seeded(1),
  };
  const last = tf.layers.dense({units: 2, kernelInitializer: seeded(2)});
  return tf.sequential({layers: [tf.layers.conv2d(first), ...middle, tf.layers.flatten(), last]});
}

onEachBackend(() => {
  test('an embedding is trained in place, without leaks, and the posterior keeps its own copy', async () => {
    const data = await simulate(image, 100);
    const embedding = convolutional(tf.layers.batchNormalization());
    const before = weightsOf(embedding);
    let posterior, samples;
    const leaked = await leakedBy(async () => {
      posterior = await sbi.npe(image.prior, data, {
        ...SMALL,
        epochs: 8,
        validationSplit: 0.4,
        learningRate: 0.03,
        embedding,
      });
      samples = await posterior.sample(observed, {count: 3, seed: 1});
    });
    expect(leaked).toBe(0);
    expect(weightsOf(embedding)[0]).not.toEqual(before[0]);
    embedding.dispose();
    const loaded = sbi.posteriorFromJSON(JSON.stringify(posterior));
    expect(await loaded.sample(observed, {count: 3, seed: 1})).toEqual(samples);
  });
});

describe('on wasm', () => {
  onWasm();
  let data;
  beforeAll(async () => {
    data = await simulate(image, 2000);
  });

  test('an embedding learns the statistic that matters', async () => {
    const options = {...SMALL, epochs: 15, embedding: convolutional()};
    const posterior = await sbi.npe(image.prior, data, options);
    expectClose(await momentsOf(posterior), exact, {absolute: 0.08});
    const {warnings, options: listen} = listening();
    await posterior.sample(
      observed.map((row) => row.map((v) => 10 * v)),
      {count: 1, ...listen},
    );
    expect(warnings).toEqual([expect.stringContaining('outside what was simulated')]);
    await expect(posterior.sample(observed.flat())).rejects.toThrow('x has shape [36]');
  });

  test.each(['npe', 'nle', 'syntheticLikelihood'])(
    '%s corrects a biased summary, and leaves it unchanged',
    async (method) => {
      // A noisy Bayesian regressor with a head, whose mean is 3 · average + 7.
      const kernelInitializer = tf.initializers.constant({value: 3 / 36});
      const summary = tf.sequential({
        layers: [
          tf.layers.flatten({inputShape: [6, 6]}),
          bayes.layers.mcDropout({rate: 0.5}),
          bayes.layers.gaussianHead({
            dimensions: 1,
            kernelInitializer,
            targetMean: 7,
            targetScale: 1,
          }),
        ],
      });
      const before = weightsOf(summary);
      const options = method === 'syntheticLikelihood' ? {summary} : {...BRIEF, summary};
      let posterior;
      expect(
        await leakedBy(async () => (posterior = await sbi[method](image.prior, data, options))),
      ).toBe(0);
      expectClose(await momentsOf(posterior), exact, {absolute: 0.05});
      expect(weightsOf(summary)).toEqual(before);
    },
  );

  test('a network that does not fit is refused', async () => {
    const wrong = tf.sequential({layers: [tf.layers.dense({inputShape: [5], units: 1})]});
    const {prior} = image;
    await expect(sbi.npe(prior, data, {embedding: wrong})).rejects.toThrow(
      'the embedding takes inputs of shape [5], but each x has shape [6, 6]',
    );
    await expect(sbi.nle(prior, data, {summary: (x) => x})).rejects.toThrow('a LayersModel');
    await expect(sbi.npe(prior, data, {embedding: wrong, summary: wrong})).rejects.toThrow(
      'not both',
    );
  });
});
