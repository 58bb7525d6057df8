import {marginalCurve} from '../../src/plot/density/marginal-curve';
import {readComparison} from '../../src/plot/input/comparison';
import {credibleRegions} from '../../src/plot/density/regions';
import {expectClose} from '../support/close';
import {draws, massInside} from './support';

const read = (posterior, bounds) =>
  readComparison('test', posterior, {bounds, onWarning() {}}).posteriors[0].marginals;
const regionsOf = (posterior, bounds) => credibleRegions(...read(posterior, bounds), [0.68, 0.95]);
const curveOf = (posterior, bounds = null) => marginalCurve(read(posterior, [bounds])[0]);

function expectCurve(curve, density, absolute) {
  expectClose(
    curve.map(([, y]) => y),
    curve.map(([x]) => density(x)),
    {absolute},
  );
}

describe('contours', () => {
  test.each([
    [
      'given exactly',
      {
        mean: [0, 0],
        covariance: [
          [1, 0],
          [0, 1],
        ],
      },
      1e-3,
    ],
    ['from samples', draws(20000, (rng) => [rng.normal(), rng.normal()]), 0.06],
  ])('of a unit Gaussian %s have radii 1.510 and 2.448', (_, posterior, absolute) => {
    regionsOf(posterior).forEach((region, k) => {
      expect(region).toHaveLength(1);
      const radii = region[0].map(([x, y]) => Math.hypot(x, y));
      expectClose(
        radii,
        radii.map(() => [1.51, 2.448][k]),
        {absolute},
      );
    });
  });

  const thin = (rng, z = rng.normal()) => [1e-9 * z, 3e5 * (-0.9999 * z + 0.01414 * rng.normal())];
  const ring = (rng, r = 1 + 0.05 * rng.normal(), t = 2 * Math.PI * rng.uniform()) => [
    r * Math.cos(t),
    r * Math.sin(t),
  ];
  const wedge = (rng, x = -Math.log(rng.uniform())) => [x, x - Math.log(rng.uniform())];
  test.each([
    ['a thin ridge at 1e-9 by 3e5', thin, undefined],
    ['a ring', ring, undefined],
    [
      'a wedge against its bounds',
      wedge,
      [
        [0, Infinity],
        [0, Infinity],
      ],
    ],
  ])('of %s hold 68% and 95% of fresh draws', (_, draw, bounds) => {
    const fresh = draws(3000, draw, 2);
    const masses = regionsOf(draws(10000, draw), bounds).map((region) => massInside(region, fresh));
    expectClose(masses, [0.68, 0.95], {absolute: 0.025});
  });

  test('of a correlated Gaussian lean the right way', () => {
    const covariance = [
      [1e-18, -0.9999 * 3e-4],
      [-0.9999 * 3e-4, 9e10],
    ];
    const masses = regionsOf({mean: [0, 0], covariance}).map((r) =>
      massInside(r, draws(3000, thin)),
    );
    expectClose(masses, [0.68, 0.95], {absolute: 0.025});
  });

  test('follow the weights', () => {
    const samples = draws(20000, (rng) => [10 * rng.uniform() - 5, 10 * rng.uniform() - 5]);
    const weights = samples.map(([x, y]) => 1e-200 * Math.exp(-0.5 * ((x - 1) ** 2 + y * y)));
    const fresh = draws(3000, (rng) => [1 + rng.normal(), rng.normal()], 2);
    const masses = regionsOf({samples, weights}).map((region) => massInside(region, fresh));
    expectClose(masses, [0.68, 0.95], {absolute: 0.025});
  });
});

describe('marginals', () => {
  const uniform = draws(10000, (rng) => rng.uniform());

  test('of uniform samples with bounds are flat to the edges', () => {
    const curve = curveOf(uniform, [0, 1]);
    expect([curve[0][0], curve.at(-1)[0]]).toEqual([0, 1]);
    expectCurve(curve, () => 1, 0.08);
  });

  test('follow the weights up to a bound', () => {
    expectCurve(curveOf({samples: uniform, weights: uniform}, [0, 1]), (x) => x, 0.07);
  });

  test('peak on the bound for an exponential', () => {
    const samples = uniform.map((u) => -Math.log(u));
    expectCurve(curveOf(samples, [0, Infinity]), (x) => Math.exp(-x), 0.07);
  });

  test('resolve narrow modes and their heights', () => {
    const samples = draws(10000, (rng) => (rng.uniform() < 1 / 3 ? -1 : 1) + 0.1 * rng.normal());
    const peak = (x) => Math.exp(-50 * x * x);
    expectCurve(curveOf(samples), (x) => peak(x - 1) + 0.5 * peak(x + 1), 0.05);
  });

  test('are not spoilt by repeated samples or a far outlier', () => {
    const samples = draws(1000, (rng) => Array(10).fill(rng.normal())).flat();
    expectCurve(curveOf([...samples, 1e6]), (x) => Math.exp(-0.5 * x * x), 0.1);
  });
});
