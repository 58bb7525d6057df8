import * as sbi from 'tfjs-bayes/sbi';
import {logSumExp} from '../../src/core/math/special';
import {Rng} from '../../src/core/random/rng';
import {smc} from '../../src/inference/smc/sampler';
import {share, summarize} from '../sbi/models';
import {expectClose} from '../support/close';

async function run(dimensions, logLikelihood, seed = 1) {
  const [prior, rng] = [sbi.normal(new Array(dimensions).fill(0), 3), new Rng(seed)];
  const target = async (points) =>
    points.map((point) => ({
      point,
      logPrior: prior.logProb(point),
      logLikelihood: logLikelihood(point),
    }));
  const start = await target(Array.from({length: 1000}, () => prior.sample(rng)));
  const {draws, logEvidence} = await smc(target, start, 1000, rng);
  return {points: draws, logEvidence};
}

test.each([1, 2, 3])(
  'far modes of unequal weight and width get their shares (seed %i)',
  async (seed) => {
    const [narrow, wide] = [sbi.normal([3, 3], 0.02), sbi.normal([-3, -3], 0.2)];
    const {points} = await run(
      2,
      (p) => logSumExp([narrow.logProb(p), Math.log(3) + wide.logProb(p)]),
      seed,
    );
    expectClose(
      share(points, ([a]) => a > 0),
      0.25,
      {absolute: 0.04},
    );
    expectClose(summarize(points.filter(([a]) => a > 0)).std, [0.02, 0.02], {relative: 0.12});
  },
);

test('a Gaussian in 12 dimensions has the right width and evidence', async () => {
  const ones = new Array(12).fill(1);
  const likelihood = sbi.normal(ones, 0.3);
  const {points, logEvidence} = await run(12, (point) => likelihood.logProb(point));
  const {mean, std} = summarize(points);
  expectClose(
    mean,
    ones.map(() => 9 / 9.09),
    {absolute: 0.04},
  );
  expectClose(
    std,
    ones.map(() => Math.sqrt(0.81 / 9.09)),
    {relative: 0.08},
  );
  expectClose(logEvidence, sbi.normal(ones, Math.sqrt(9.09)).logProb(ones.map(() => 0)), {
    absolute: 0.5,
  });
  expect(new Set(points).size).toBeGreaterThan(990);
});
