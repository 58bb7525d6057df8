import * as sbi from 'tfjs-bayes/sbi';
import {Rng} from '../../src/core/random/rng';
import {expectClose} from '../support/close';
import {BRIEF, folded, gaussian, listening, simulate, SMALL, summarize} from './models';

const unit = {...gaussian, prior: sbi.normal(0, 1)};
const ones = (count) => new Array(count).fill([1]);

describe.each(['nle', 'syntheticLikelihood'])('%s with independent observations', (method) => {
  let posterior;
  beforeAll(async () => {
    posterior = await sbi[method](
      unit.prior,
      await simulate(unit, 5000),
      method === 'nle' ? BRIEF : {},
    );
  });

  test.each([4, 50])('%i of them give the exact posterior', async (n) => {
    const {mean, std} = summarize(
      await posterior.sample(ones(n), {iid: true, count: 500, seed: 1}),
    );
    expectClose(mean, n / (n + 1), {absolute: 0.07});
    expectClose(std, 1 / Math.sqrt(n + 1), {relative: 0.1});
  });

  test('their log likelihoods add up, and give the evidence and the mode', async () => {
    const [x, iid] = [[1, 0, 2], {iid: true}];
    const constant = -1.5 * Math.log(2 * Math.PI);
    expectClose(await posterior.logLikelihood([[0], [1]], x, iid), [constant - 2.5, constant - 1], {
      absolute: 0.15,
    });
    const evidence = constant - Math.log(4) / 2 - (5 - 9 / 4) / 2;
    expectClose(await posterior.logEvidence(x, {...iid, seed: 1}), evidence, {absolute: 0.15});
    expectClose(await posterior.mode(x, {...iid, seed: 1}), 0.75, {absolute: 0.05});
  });

  test('a strange one is named, and too many for the simulations give a warning', async () => {
    const {warnings, options} = listening();
    await posterior.logProb([[0]], [...ones(300), [50]], {iid: true, ...options});
    expect(warnings).toEqual([
      expect.stringContaining('observation 300 lies outside'),
      expect.stringContaining('301 observations multiply the error'),
    ]);
    await expect(posterior.sample(ones(4))).rejects.toThrow('{iid: true}');
    await expect(posterior.sample([[1, 2]], {iid: true})).rejects.toThrow('a list of observations');
  });

  test('an ensemble passes them on, and npe refuses them', async () => {
    const options = {iid: true, count: 500, seed: 1};
    const {std} = summarize(await sbi.ensemble([posterior, posterior]).sample(ones(4), options));
    expectClose(std, Math.sqrt(0.2), {relative: 0.1});
    const direct = await sbi.npe(unit.prior, await simulate(unit, 50), BRIEF);
    await expect(direct.sample(ones(4), options)).rejects.toThrow('takes one observation');
  });
});

test('the more terms a likelihood has, the more simulations each observation needs', async () => {
  const simulator = (theta, rng) => theta.map((t) => t ** 3 + rng.normal());
  const data = await simulate({...gaussian, simulator}, 400);
  const posterior = await sbi.syntheticLikelihood(gaussian.prior, data);
  const {warnings, options} = listening();
  await posterior.logProb([[0, 0]], data.x.slice(0, 10), {iid: true, ...options});
  // A cubic in two parameters has ten coefficients.
  expect(warnings).toEqual([expect.stringContaining('Train on 1000 simulations')]);
});

test('a later prior may put an angle in another period than the simulations did', async () => {
  const prior = sbi.boxUniform(0, 360, {periodic: true});
  const point = (degrees) => [Math.cos, Math.sin].map((f) => f((degrees * Math.PI) / 180));
  const simulator = ([t], rng) => point(t).map((value) => value + 0.1 * rng.normal());
  const trained = await sbi.syntheticLikelihood(prior, await simulate({prior, simulator}, 500));
  const posterior = trained.withPrior(sbi.normal(-90, 20));
  const [own, turned] = await posterior.logLikelihood([270, -90], point(-90));
  expect(turned).toBe(own);
  const {warnings, options} = listening();
  const {mean} = summarize(await posterior.sample(point(-90), {count: 500, seed: 1, ...options}));
  expectClose(mean, -90, {absolute: 2});
  expect(warnings).toEqual([]);
});

describe('the mode', () => {
  test('of a Gaussian in eight dimensions is its mean, in any units', async () => {
    const stds = Array.from({length: 8}, (_, j) => 10 ** (j - 4));
    const model = {
      prior: sbi.normal(0, stds),
      simulator: (t, rng) => t.map((v, j) => v / stds[j] + rng.normal()),
    };
    const posterior = await sbi.npe(model.prior, await simulate(model, 3000), {
      ...BRIEF,
      learningRate: 1e-9,
    });
    const x = new Array(8).fill(1);
    const {mean} = summarize(await posterior.sample(x, {count: 20000, seed: 1}));
    const mode = await posterior.mode(x, {seed: 1});
    expectClose(
      mode.map((v, j) => (v - mean[j]) / stds[j]),
      new Array(8).fill(0),
      {absolute: 0.03},
    );
  });

  test('is the higher of two peaks, or a bound, for an ensemble too', async () => {
    const likelihood = await sbi.syntheticLikelihood(folded.prior, await simulate(folded, 2000));
    const tilted = likelihood.withPrior(sbi.normal(-0.1, 0.5));
    expectClose(await tilted.mode([0.5], {seed: 1}), -0.695, {absolute: 0.015});
    const cut = likelihood.withPrior(sbi.boxUniform(0, 0.6));
    expectClose(await sbi.ensemble([cut, cut]).mode([0.5], {seed: 1}), 0.6, {absolute: 0.002});
  });
});

describe('predictiveCheck', () => {
  const repeated = {
    prior: unit.prior,
    simulator: ([t], rng) => [0, 1, 2, 3, 4].map(() => t + rng.normal()),
  };
  const exact = {
    sample(x, {count, seed}) {
      const values = x.flat();
      const [n, rng] = [values.length + 1, new Rng(seed)];
      const mean = values.reduce((a, b) => a + b) / n;
      return Array.from({length: count}, () => [mean + rng.normal() / Math.sqrt(n)]);
    },
  };
  const check = (x, options) =>
    sbi.predictiveCheck(exact, repeated.simulator, x, {seed: 1, ...options});

  test('simulates from the predictive distribution, and has its tail probabilities', async () => {
    const {observed, simulated, pValues} = await check([3, 1, 1, 1, 0], {count: 4000});
    expect(observed).toEqual([3, 1, 1, 1, 0]);
    const {mean, std} = summarize(simulated);
    expectClose([mean[0], std[0]], [1, Math.sqrt(7 / 6)], {absolute: 0.04});
    // 2 Φ(−2 / √(7/6)).
    expectClose(pValues[0], 0.0641, {absolute: 0.015});
  });

  test("passes the model's own data, and fails data that scatter too widely", async () => {
    const results = await Promise.all(
      (await simulate(repeated, 30)).x.map((x) => check(x, {count: 200})),
    );
    expect(results.every(({passed}) => passed)).toBe(true);
    expect((await check([3, -3, 3, -3, 0])).passed).toBe(false);
  });

  test('takes statistics of its own, and independent observations', async () => {
    const range = (x) => Math.max(...x) - Math.min(...x);
    const own = await check([1, 1, 1, 1, 1], {statistics: range, names: ['range']});
    expect(own).toMatchObject({observed: [0], names: ['range'], passed: false});
    const x = Array.from({length: 20}, (_, i) => [i % 2 ? 2.5 : -2.5]);
    const {pValues, passed} = await sbi.predictiveCheck(exact, unit.simulator, x, {
      iid: true,
      count: 200,
      seed: 1,
    });
    expect([pValues[0] > 0.5, pValues[1] < 0.02, passed]).toEqual([true, true, false]);
  });

  test('refuses an observation of another shape', async () => {
    await expect(check([1, 2])).rejects.toThrow(
      'x has shape [2], but each simulation had shape [5]',
    );
  });
});

describe('a rejected promise from onWarning makes the call reject', () => {
  const options = {seed: 1, onWarning: () => Promise.reject(new Error('no log'))};
  const {onWarning} = options;
  let data, flow, likelihood;
  beforeAll(async () => {
    data = await simulate(unit, 100);
    flow = await sbi.npe(unit.prior, data, BRIEF);
    likelihood = await sbi.syntheticLikelihood(unit.prior, data);
  });
  const spoilt = () => ({...data, x: data.x.map((row, i) => (i ? row : [NaN]))});

  test.each(
    Object.entries({
      simulate: () => sbi.simulate(unit.prior, ([t]) => Math.log(t), {count: 20, ...options}),
      npe: () => sbi.npe(unit.prior, spoilt(), {...SMALL, ...options}),
      syntheticLikelihood: () => sbi.syntheticLikelihood(unit.prior, spoilt(), options),
      sbc: () => sbi.sbc(flow, spoilt(), options),
      sample: () => flow.sample([99], options),
      logProb: () => flow.logProb([0], [99], {onWarning}),
      logLikelihood: () => likelihood.logLikelihood([0], [99], {onWarning}),
      ensemble: () => sbi.ensemble([flow, flow]).logProb([0], [99], {onWarning}),
    }),
  )('in %s', (_, call) => expect(call()).rejects.toThrow('no log'));
});

test('sizes that would exhaust memory, and keys that would be ignored, are refused', async () => {
  const wide = {...gaussian, prior: sbi.normal(new Array(100).fill(0), 1)};
  const data = await simulate(wide, 20);
  const huge = {transforms: 32, hiddenUnits: 1024, bins: 64};
  await expect(sbi.npe(wide.prior, data, huge)).rejects.toThrow('million weights');
  const posterior = await sbi.npe(wide.prior, data, BRIEF);
  await expect(posterior.sample(data.x[0], {count: 1e7})).rejects.toThrow('GB of memory');
  await expect(sbi.npe(wide.prior, {...data, weights: []})).rejects.toThrow("a key 'weights'");
});
