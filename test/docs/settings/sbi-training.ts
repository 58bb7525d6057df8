import * as sbi from 'tfjs-bayes/sbi';
import {regressor} from './common';

const prior = sbi.boxUniform([-1], [1]);
const simulate = (count, simulator = ([a], rng) => [a + 0.3 * rng.normal()]) =>
  sbi.simulate(prior, simulator, {count, seed: count});
const posterior = async (seed) => sbi.npe(prior, await simulate(200), {epochs: 2, seed});
const noise = (_, rng) =>
  Array.from({length: 32}, () => Array.from({length: 32}, () => [rng.normal()]));

export const SETTINGS = {
  '{embedding}': async () => ({prior, data: await simulate(40, noise)}),
  syntheticLikelihood: async () => ({
    prior,
    regressor: regressor(1),
    first: await simulate(100),
    second: await simulate(300),
  }),
  'sbi.ensemble': async () => ({
    first: await posterior(1),
    second: await posterior(2),
    third: await posterior(3),
    x: [0],
  }),
};
