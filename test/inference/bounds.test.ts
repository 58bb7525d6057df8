import fc from 'fast-check';
import {Bijection} from '../../src/inference/bounds';
import {expectClose} from '../support/close';

const bounds = [[0, 1], [1e-9, 5e-9], [3e5, null], [-Infinity, -2], null];
const bijection = new Bijection('test', bounds, 5);
const vectors = (limit) =>
  fc.array(fc.double({min: -limit, max: limit, noNaN: true}), {minLength: 5, maxLength: 5});
const check = (limit, law) => fc.assert(fc.property(vectors(limit), law), {seed: 1, numRuns: 50});
const derivative = (f, at, i) => (f(at.with(i, at[i] + 1e-4)) - f(at.with(i, at[i] - 1e-4))) / 2e-4;

test('it inverts', () => {
  check(8, (free) => expectClose(bijection.unconstrain(bijection.constrain(free)), free));
});

test('it stays strictly inside, however far out the free point is', () => {
  check(1e4, (free) => {
    bijection.constrain(free).forEach((theta, i) => {
      expect(theta).toBeGreaterThan(bijection.low[i]);
      expect(theta).toBeLessThan(bijection.high[i]);
    });
  });
});

test('a point on a bound is contained, and has finite free coordinates', () => {
  const corner = [0, 5e-9, 3e5, -2, 7];
  expect(bijection.contains(corner)).toBe(true);
  expect(bijection.contains(corner.with(3, -1.9))).toBe(false);
  expect(bijection.unconstrain(corner).every(Number.isFinite)).toBe(true);
});

test('the Jacobian and the pulled-back gradient match finite differences', () => {
  const slopes = [2, 1e9, -0.01, 0.5, 3];
  const total = (free) =>
    bijection.constrain(free).reduce((s, x, i) => s + slopes[i] * x, bijection.logJacobian(free));
  check(3, (free) => {
    const diagonal = free.map((_, i) => derivative((u) => bijection.constrain(u)[i], free, i));
    const logDeterminant = diagonal.reduce((s, d) => s + Math.log(Math.abs(d)), 0);
    expectClose(bijection.logJacobian(free), logDeterminant);
    const gradient = Float64Array.from(slopes);
    bijection.pullBack(free, gradient);
    expectClose(
      gradient,
      free.map((_, i) => derivative(total, free, i)),
    );
  });
});

test.each([[[1, 0]], [[0, 0]], [[NaN, 1]], [['0', 1]], [[0]], [0], [{low: 0}]])(
  'the bound %j is refused',
  (bound) => expect(() => new Bijection('nuts', [bound], 1)).toThrow(/nuts: bounds\[0\] must be/),
);
