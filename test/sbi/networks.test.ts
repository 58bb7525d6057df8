import * as tf from '@tensorflow/tfjs';
import * as bayes from 'tfjs-bayes';
import * as sbi from 'tfjs-bayes/sbi';
import {leakedBy, onEachBackend, onWasm} from '../support/backends';
import {expectClose} from '../support/close';
import {BRIEF, listening, QUIET, simulate, SMALL, summarize} from './models';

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
  const {mean, std} = summarize(await posterior.sample(observed, {count: 2000, seed: 1, ...QUIET}));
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
      samples = await posterior.sample(observed, {count: 3, seed: 1, ...QUIET});
    });
    expect(leaked).toBe(0);
    expect(weightsOf(embedding)[0]).not.toEqual(before[0]);
    embedding.dispose();
    const loaded = sbi.posteriorFromJSON(JSON.stringify(posterior));
    expect(await loaded.sample(observed, {count: 3, seed: 1, ...QUIET})).toEqual(samples);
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

  test('damage that the embedding does not see is still outside', async () => {
    const field = {
      prior: sbi.boxUniform(0.5, 1.5),
      simulator: ([t], rng) =>
        Array.from({length: 12}, () => Array.from({length: 12}, () => t * rng.normal())),
    };
    const layers = [
      tf.layers.flatten({inputShape: [12, 12]}),
      tf.layers.dense({units: 2, kernelInitializer: seeded(1)}),
    ];
    const options = {...BRIEF, embedding: tf.sequential({layers})};
    const trained = await sbi.npe(field.prior, await simulate(field, 600), options);
    const posterior = sbi.posteriorFromJSON(JSON.stringify(trained));
    const isOutside = async (x) => (await posterior.checkObservation(x)).outside;
    const fresh = (await simulate(field, 100, 2)).x;
    let alarms = 0;
    for (const x of fresh) alarms += await isOutside(x);
    expect(alarms).toBeLessThan(3);
    const damages = [
      (value, i) => (i < 6 ? 0 : value),
      (value, _, j) => (j < 6 ? 0 : value),
      (value, i, j) => (i > 3 && i < 8 && j > 3 && j < 8 ? 0 : value),
      (_, i, j) => fresh[0][i >> 2][j >> 2] + 0.01 * fresh[1][i][j],
    ];
    for (const damage of damages) {
      expect(await isOutside(fresh[0].map((row, i) => row.map((v, j) => damage(v, i, j))))).toBe(
        true,
      );
    }
  });

  test('frozen batch statistics stay as they are, and a busy embedding is refused', async () => {
    const frozen = tf.layers.batchNormalization({trainable: false});
    const options = {...BRIEF, learningRate: 0.03, embedding: convolutional(frozen)};
    const before = weightsOf(frozen);
    const calls = await Promise.allSettled([0, 1].map(() => sbi.npe(image.prior, data, options)));
    expect(calls[0].value.training.bestEpoch).toBe(1);
    expect(calls[1].reason.message).toContain('already being trained');
    expect(weightsOf(frozen)).toEqual(before);
  });

  test('an abort leaves the embedding as it was', async () => {
    const [embedding, controller] = [
      convolutional(tf.layers.batchNormalization()),
      new AbortController(),
    ];
    const before = weightsOf(embedding);
    const onProgress = ({stage}) => stage === 'training' && controller.abort(new Error('enough'));
    const options = {...SMALL, embedding, signal: controller.signal, onProgress};
    await expect(sbi.npe(image.prior, data, options)).rejects.toThrow('enough');
    expect(weightsOf(embedding)).toEqual(before);
  });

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
