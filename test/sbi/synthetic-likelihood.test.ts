import * as sbi from 'tfjs-bayes/sbi';
import {expectClose} from '../support/close';
import {folded, gaussian, listening, share, simulate, summarize} from './models';

async function fit(model, count = 2000) {
  const {warnings, options} = listening();
  const posterior = await sbi.syntheticLikelihood(
    model.prior,
    await simulate(model, count),
    options,
  );
  return {posterior, warnings, ...posterior.training};
}

test('a linear Gaussian model passes the check and gets its exact posterior', async () => {
  const {posterior, warnings, degree, gaussianity} = await fit(gaussian);
  expect([degree, gaussianity.passed, warnings]).toEqual([1, true, []]);
  const {mean, std} = summarize(await posterior.sample([1, -1], {count: 3000, seed: 1}));
  expectClose([mean, std], [0.5, -0.5, Math.SQRT1_2, Math.SQRT1_2], {absolute: 0.06});
  expectClose(await posterior.logProb([[0, 0]], [1, -1]), -1 - 2 * Math.log(2 * Math.PI), {
    absolute: 0.1,
  });
});

test('a curved mean is followed', async () => {
  const {posterior, degree, gaussianity} = await fit(folded);
  expect([degree, gaussianity.passed]).toEqual([2, true]);
  const samples = await posterior.sample([0.5], {count: 2000, seed: 1});
  expectClose(
    share(samples, ([theta]) => theta < 0),
    0.5,
    {absolute: 0.04},
  );
});

test('few simulations do not fail the check by chance', async () => {
  expect((await fit(gaussian, 60)).gaussianity.passed).toBe(true);
});

describe('the check flags', () => {
  const prior = sbi.boxUniform([-1], [1]);

  test('skewed noise', async () => {
    const {gaussianity, warnings} = await fit(
      {prior, simulator: ([t], rng) => [t - Math.log(rng.uniform())]},
      5000,
    );
    // An exponential's skewness is 2.
    expectClose(gaussianity.skewness, 2, {absolute: 0.25});
    expect(warnings).toEqual([expect.stringContaining('the skewness of feature 0')]);
  });

  test('a variance that depends on theta', async () => {
    const {gaussianity} = await fit(
      {prior, simulator: ([t], rng) => [t + Math.sqrt(1 + 0.9 * t) * rng.normal()]},
      5000,
    );
    expectClose(gaussianity.varianceDrift, 0.9 / Math.sqrt(3), {absolute: 0.07});
    expect(gaussianity.problems).toContainEqual(expect.stringContaining('varianceDrift'));
  });

  test('a correlation that depends on theta', async () => {
    const simulator = ([t], rng) => {
      const z = rng.normal();
      return [t + z, t * z + Math.sqrt(1 - t * t) * rng.normal()];
    };
    expect((await fit({prior, simulator})).gaussianity.problems).toEqual([
      expect.stringContaining('jointKurtosis'),
    ]);
  });
});
