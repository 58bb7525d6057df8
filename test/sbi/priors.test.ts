import * as sbi from 'tfjs-bayes/sbi';
import {Rng} from '../../src/core/random/rng';
import {expectClose} from '../support/close';
import {share, summarize} from './models';

const exponential = {
  sample: (rng) => [-Math.log(rng.uniform())],
  logProb: ([value]) => (value < 0 ? -Infinity : -value),
  bounds: [[0, null]],
};

function draw(prior) {
  const rng = new Rng(1);
  return Array.from({length: 5000}, () => prior.sample(rng));
}

test('densities have their closed forms', () => {
  expectClose(sbi.boxUniform([-1, 0], [1, 5]).logProb([1, 2]), -Math.log(10));
  expectClose(sbi.normal([1], [2]).logProb([3]), -0.5 - Math.log(2 * Math.sqrt(2 * Math.PI)));
  expectClose(sbi.logUniform([0.01], [100]).logProb([2]), -Math.log(2 * Math.log(1e4)));
  expect(sbi.boxUniform([0], [1]).logProb([1.01])).toBe(-Infinity);
  expect(sbi.logUniform([1], [2]).logProb([-1])).toBe(-Infinity);
});

test('independent joins draws, densities and bounds, custom priors included', () => {
  const parts = [sbi.boxUniform([0], [12]), exponential, sbi.normal([5, -5], 2)];
  const prior = sbi.independent(parts);
  const {mean, std} = summarize(draw(prior));
  expectClose([mean, std], [6, 1, 5, -5, Math.sqrt(12), 1, 2, 2], {relative: 0.04});
  expectClose(prior.logProb([1, 3, 5, -5]), -Math.log(12) - 3 - Math.log(8 * Math.PI));
  expect(prior.bounds).toEqual([
    [0, 12],
    [0, null],
    [null, null],
    [null, null],
  ]);
});

test('logUniform gives each decade the same share', () => {
  const draws = draw(sbi.logUniform(1e-9, 1e-5));
  expectClose(
    share(draws, ([value]) => value < 1e-8),
    0.25,
    {absolute: 0.02},
  );
});

test.each([
  [() => sbi.boxUniform([0, 1], [1, 1]), 'high[1] must be above low[1], which is 1, got 1'],
  [() => sbi.boxUniform([0, 0], [1]), 'high must be 2 numbers long'],
  [() => sbi.boxUniform([0], [Infinity]), 'high[0] must be a finite number'],
  [() => sbi.boxUniform([], []), 'low must be a number or a non-empty array'],
  [() => sbi.normal([0], [0]), 'std[0] must be a positive number, got 0'],
  [() => sbi.logUniform([0], [1]), 'low[0] must be a positive number'],
  [() => sbi.independent([{}]), 'priors[0] must be a Prior'],
  [() => sbi.normal([0, 0], 1).logProb([1]), 'theta must be an array of 2 numbers'],
])('bad input %# is refused', (make, message) => expect(make).toThrow(message));
