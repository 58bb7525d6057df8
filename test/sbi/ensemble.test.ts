import * as sbi from 'tfjs-bayes/sbi';
import {expectClose} from '../support/close';
import {BRIEF, folded, gaussian, listening, share, simulate} from './models';

/** N(mean, 1) whatever x is. */
function fixed(mean) {
  const normal = sbi.normal(mean, 1);
  return {
    dimensions: 1,
    sample: async (_, {count, seed}) => (await sbi.simulate(normal, () => 0, {count, seed})).theta,
    logProb: async (thetas) => thetas.map((theta) => normal.logProb(theta)),
  };
}

test('it is the equal mixture of its members', async () => {
  const mixture = sbi.ensemble([fixed(-10), fixed(10), fixed(10)]);
  const samples = await mixture.sample([0], {count: 3000, seed: 1});
  expectClose(
    share(samples.slice(0, 1000), ([theta]) => theta < 0),
    1 / 3,
    {absolute: 0.04},
  );
  expectClose(await mixture.logProb([[10]], [0]), Math.log(2 / 3 / Math.sqrt(2 * Math.PI)));
});

// The Jensen–Shannon divergence at 1 is from scipy.integrate.quad.
test.each([
  [0, 0],
  [1, 0.1114],
  [20, Math.LN2],
])('unit Gaussians %d apart disagree by %d', async (gap, divergence) => {
  const result = await sbi
    .ensemble([fixed(0), fixed(gap)])
    .disagreement([0], {count: 3000, seed: 1});
  expectClose(result.divergence, divergence, {absolute: 0.006});
  expectClose(result.meanSpread, gap / Math.SQRT2, {absolute: 0.05, relative: 0.02});
});

test('members of different kinds agree on an easy problem, warn once, and reload', async () => {
  const data = await simulate(gaussian, 2000);
  const members = [
    await sbi.npe(gaussian.prior, data, BRIEF),
    await sbi.syntheticLikelihood(gaussian.prior, data),
  ];
  const mixture = sbi.posteriorFromJSON(JSON.stringify(sbi.ensemble(members)));
  expect((await mixture.disagreement([1, 1], {seed: 1})).divergence).toBeLessThan(0.01);
  expectClose(await mixture.logProb([[0.5, 0.5]], [1, 1]), -Math.log(Math.PI), {absolute: 0.1});
  const {warnings, options} = listening();
  await mixture.sample([9, 0], {count: 20, seed: 1, ...options});
  expect(
    warnings.filter((message) => message.includes('the observation lies outside')),
  ).toHaveLength(1);
  expect((await mixture.checkObservation([9, 0])).outside).toBe(true);
});

test('a prior given on loading goes to the likelihoods, and is refused if there are none', async () => {
  const data = await simulate(gaussian, 200);
  const flow = await sbi.npe(gaussian.prior, data, BRIEF);
  const likelihood = await sbi.syntheticLikelihood(gaussian.prior, data);
  const prior = sbi.boxUniform([0, 0], [1, 1]);
  const load = (members) => sbi.posteriorFromJSON(sbi.ensemble(members).toJSON(), {prior});
  expect(load([flow, likelihood]).members[1].prior).toBe(prior);
  expect(() => load([flow, flow])).toThrow('fixed by its training');
});

test('members that do not belong together are refused', async () => {
  expect(() => sbi.ensemble([fixed(0)])).toThrow('two or more');
  expect(() => sbi.ensemble([fixed(0), folded.prior])).toThrow('the dimensions of member 1');
  expect(() => sbi.ensemble([fixed(0), Promise.resolve()])).toThrow('member 1 must be a posterior');
});
