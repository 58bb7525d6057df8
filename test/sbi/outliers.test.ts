import * as tf from '@tensorflow/tfjs';
import * as sbi from 'tfjs-bayes/sbi';
import {Rng} from '../../src/core/random/rng';
import {onWasm} from '../support/backends';
import {expectClose} from '../support/close';
import {BRIEF, listening, simulate, summarize} from './models';

/** Observing 1 gives N(0.990, 0.0995²). */
const precise = {prior: sbi.normal(0, 1), simulator: ([t], rng) => [t + 0.1 * rng.normal()]};
const spoil = (rows, at, value) => rows.map((row, i) => (at(i) ? [value] : row));

onWasm();
let data;
beforeAll(async () => {
  data = await simulate(precise, 3000);
});

async function expectExact(posterior) {
  const {mean, std} = summarize(await posterior.sample([1], {count: 2000, seed: 1}));
  expectClose([mean, std], [0.99, 0.0995], {absolute: 0.012});
}

describe.each(['npe', 'nle', 'syntheticLikelihood'])('%s', (method) => {
  const fit = (given, options) =>
    sbi[method](precise.prior, given, {...(method !== 'syntheticLikelihood' && BRIEF), ...options});

  test.each([
    ['x', 1e6],
    ['theta', -9999],
  ])('one wild %s is named and left out', async (name, value) => {
    const {warnings, options} = listening();
    const x = spoil(data.x, (i) => i === 5, NaN);
    const given = {...data, x};
    given[name] = spoil(given[name], (i) => i === 1001, value);
    const posterior = await fit(given, options);
    expect(warnings).toContainEqual(
      expect.stringContaining(`row 1001, column 0 of ${name} is ${value}`),
    );
    expect(posterior.training.simulations).toBe(2998);
    await expectExact(posterior);
    expect((await posterior.checkObservation([1000])).outside).toBe(true);
  });

  test('a code for missing values in a tenth of the rows is left out', async () => {
    const {warnings, options} = listening();
    await expectExact(await fit({...data, x: spoil(data.x, (i) => i % 10 === 3, -9999)}, options));
    expect(warnings[0]).toContain('300 of 3000');
  });
});

test('fitFlow names a wild context', async () => {
  const {warnings, options} = listening();
  const context = spoil(data.x, (i) => i === 7, 1e30);
  await expectExact(await sbi.fitFlow(data.theta, context, {...BRIEF, ...options}));
  expect(warnings).toEqual([expect.stringContaining('row 7, column 0 of context')]);
});

test('long tails and rare flags are not outliers', async () => {
  const simulator = (_, rng) => [Math.exp(4 * rng.normal()), +(rng.uniform() < 0.005)];
  const {warnings, options} = listening();
  await sbi.npe(precise.prior, await simulate({...precise, simulator}, 1000), {
    ...BRIEF,
    ...options,
  });
  expect(warnings).toEqual([]);
});

test('spikes that every simulation has are kept', async () => {
  const simulator = (_, rng) => {
    const at = rng.integer(100);
    return Array.from({length: 100}, (_, j) => rng.normal() + (j === at ? 1000 : 0));
  };
  const {warnings, options} = listening();
  const given = await simulate({...precise, simulator}, 500);
  const posterior = await sbi.npe(precise.prior, given, {...BRIEF, ...options});
  expect(posterior.training.simulations).toBe(500);
  expect(warnings).toEqual([expect.stringContaining('too many to leave out')]);
});

test('scales come from the training rows alone', async () => {
  const few = {theta: data.theta.slice(0, 10), x: Array.from({length: 10}, (_, i) => [i])};
  const {density} = (await sbi.npe(precise.prior, few, BRIEF)).toJSON();
  // Nine of 0 … 9 are trained on, so their sum lacks one whole number.
  const heldOut = 45 - 9 * density.contextScales[0].mean;
  expectClose(heldOut, Math.round(heldOut));
});

test.each([0, 1])('c2st separates two samples with a wild value in sample %i', async (which) => {
  const rng = new Rng(1);
  const samples = [0, 10].map((mean) => Array.from({length: 300}, () => [mean + rng.normal()]));
  samples[which][17] = [which === 0 ? 1e6 : -1e6];
  expect(await sbi.c2st(...samples, {seed: 1})).toBeGreaterThan(0.99);
});

test('tarp still sees a parameter that has one wild value', async () => {
  const model = {
    prior: sbi.normal([0, 0], 1),
    simulator: (t, rng) => t.map((v) => v + rng.normal()),
  };
  const fresh = await simulate(model, 400);
  fresh.theta[3][0] = 1e6;
  const biased = {
    sample(x, {count, seed}) {
      const [rng, prior] = [new Rng(seed), sbi.normal([x[0] / 2 + 1.5, x[1] / 2], Math.SQRT1_2)];
      return Array.from({length: count}, () => prior.sample(rng));
    },
  };
  expect((await sbi.tarp(biased, fresh, {seed: 1})).passed).toBe(false);
});

test("an embedding's scale leaves out padding and a wild value", async () => {
  const simulator = ([t], rng) =>
    Array.from({length: 8}, (_, step) => [step < 5 + (t > 0) ? 100 + 10 * rng.normal() : 0]);
  const given = await simulate({...precise, simulator}, 200);
  given.x[9][2][0] = 1e6;
  const layers = [tf.layers.masking({inputShape: [8, 1]}), tf.layers.simpleRNN({units: 2})];
  const {warnings, options} = listening();
  const embedding = tf.sequential({layers});
  const posterior = await sbi.npe(precise.prior, given, {...BRIEF, embedding, ...options});
  const {scales, padding} = posterior.toJSON().observer.network;
  expectClose([scales[0].mean, scales[0].std, padding], [100, 10, 0], {absolute: 1});
  expect(warnings).toEqual([expect.stringContaining('row 9, column 0 of x')]);
});

test('a summary of a column that float32 cannot resolve gives a warning', async () => {
  const x = data.x.slice(0, 100).map(([v]) => [v, 1.7e9 + 10 * v]);
  const kernelInitializer = tf.initializers.identity({});
  const summary = tf.sequential({
    layers: [tf.layers.dense({inputShape: [2], units: 2, kernelInitializer})],
  });
  const {warnings, options} = listening();
  await sbi.npe(
    precise.prior,
    {theta: data.theta.slice(0, 100), x},
    {...BRIEF, summary, ...options},
  );
  expect(warnings[0]).toMatch(/column 1 of x .* float32/);
});
