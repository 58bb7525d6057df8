import fc from 'fast-check';
import {bisect} from '../../../src/core/math/bisect';
import {cholesky, dot, logDeterminant, solve, squaredDistance} from '../../../src/core/math/linalg';
import * as special from '../../../src/core/math/special';
import {average, sampleMoments, shortestInterval, sorted} from '../../../src/core/math/statistics';
import {expectClose} from '../../support/close';

const exactly = {absolute: 0, relative: 1e-9};

test('Cholesky factor, distance and determinant of a small matrix', () => {
  const covariance = [
    [4, 2],
    [2, 10],
  ];
  const factor = cholesky(covariance);
  expectClose(
    factor,
    [
      [2, 0],
      [1, 3],
    ],
    exactly,
  );
  expectClose(
    [squaredDistance(factor, [2, 4]), logDeterminant(factor)],
    [2, Math.log(36)],
    exactly,
  );
  expectClose(solve(covariance, [8, 22]), [1, 2], exactly);
});

test('Cholesky recovers a factor whose rows differ by many orders of magnitude', () => {
  const three = (item) => fc.array(item, {minLength: 3, maxLength: 3});
  const entries = three(three(fc.integer({min: 1, max: 9})));
  const property = fc.property(entries, three(fc.integer({min: -30, max: 30})), (rows, powers) => {
    const factor = rows.map((row, i) =>
      row.map((value, j) => (j <= i ? value * 10 ** powers[i] : 0)),
    );
    expectClose(cholesky(factor.map((a) => factor.map((b) => dot(a, b)))), factor, exactly);
  });
  fc.assert(property, {seed: 1, numRuns: 50});
});

test.each([
  [0, 0, 1],
  [1, 1, 1],
  [1, 2, 1],
  [-1, 0, 1],
  [1, NaN, 1],
  [Infinity, 0, 1],
])('variance %p, covariance %p and variance %p have no factor', (a, b, c) =>
  expect(
    cholesky([
      [a, b],
      [b, c],
    ]),
  ).toBeUndefined(),
);

test('distributions match SciPy 1.17', () => {
  const quantiles = [0.683, 0.955, 0.997].map((level) => special.chiSquareQuantile(level, 3));
  expectClose(quantiles, [3.5291585447628, 8.0494847174823, 13.931422665512], exactly);
  expectClose(special.chiSquareCdf(2.5, 4), 0.35536420706457, exactly);
  expectClose(special.fQuantile(0.95, 3, 7), 4.3468313999078, exactly);
  expectClose(special.normalQuantile(0.975), 1.95996398454, exactly);
  expectClose(special.normalCdf(-5), 2.8665157187919e-7, exactly);
  expectClose(special.normalPdf(1), 1 / Math.sqrt(2 * Math.PI * Math.E), exactly);
});

test('sums of exponentials neither overflow nor turn into NaN', () => {
  expectClose(special.logSumExp([1000, 1000]), 1000 + Math.LN2, exactly);
  expect(special.logSumExp([-Infinity, -Infinity])).toBe(-Infinity);
  expectClose(special.softmax([-1000, -1000 + Math.log(3)]), [0.25, 0.75], exactly);
  expectClose(special.entropy([0.5, 0, 0.5]), Math.LN2, exactly);
});

test('sample moments are unbiased, and exact for a constant column', () => {
  const {mean, covariance} = sampleMoments([
    [1, 0.1, 2],
    [2, 0.1, 0],
    [6, 0.1, 1],
  ]);
  expectClose(mean, [3, 0.1, 1], exactly);
  expectClose(
    covariance,
    [
      [7, 0, -0.5],
      [0, 0, 0],
      [-0.5, 0, 1],
    ],
    exactly,
  );
  expect(average([1, NaN])).toBeNaN();
});

test('the shortest interval is where values crowd', () => {
  expect(shortestInterval(sorted([10, 0, 9, 100, 11, 5]), 2)).toEqual([9, 11]);
});

test('bisection finds a root, or the nearer end', () => {
  expectClose(
    bisect((x) => x * x - 2, 0, 2),
    Math.SQRT2,
    exactly,
  );
  expectClose(
    bisect((x) => x - 5, 0, 2),
    2,
    exactly,
  );
});
