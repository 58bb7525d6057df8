import {Rng} from 'tfjs-bayes';
import {describeOutliers, measureScale, ScaleEstimator} from '../../../src/core/math/scale';

const draw = (count, make) => {
  const rng = new Rng(count);
  return Array.from({length: count}, (_, row) => make(rng, row));
};

function plain(values) {
  const mean = values.reduce((a, b) => a + b) / values.length;
  const variance = values.reduce((sum, value) => sum + (value - mean) ** 2, 0) / values.length;
  return {mean, std: Math.sqrt(variance)};
}

function streamed(values) {
  const estimator = new ScaleEstimator();
  values.forEach((value, row) => estimator.add(value, row));
  return estimator.result();
}

function expectScale(scale, {mean, std}) {
  expect(Math.abs(scale.mean - mean)).toBeLessThan(1e-6 * std);
  expect(scale.std / std).toBeCloseTo(1, 6);
}

describe.each([measureScale, streamed])('%p', (measure) => {
  test.each([
    ['normal', (rng) => rng.normal()],
    ['tiny', (rng) => 1e-9 * (2 + rng.normal())],
    ['offset', (rng) => 1.7e9 + 10 * rng.normal()],
    ['log-normal', (rng) => Math.exp(1.5 * rng.normal())],
    ['sorted', (_, row) => row ** 2],
    ['rare ones among zeros', (_, row) => Number(row % 700 === 5)],
    ['some zeros among large values', (rng, row) => (row % 6 ? 100 + rng.normal() : 0)],
    ['two far clusters', (rng, row) => rng.normal() + (row % 6 ? 0 : 1000)],
  ])('clean data keep their ordinary scale: %s', (_, make) => {
    for (const values of [draw(30, make), draw(3000, make)]) {
      expect(measure(values).outliers).toBeUndefined();
      expectScale(measure(values), plain(values));
    }
  });

  test.each([
    [{0: 1e6}],
    [{1001: -9999}],
    [{2999: 3e38}],
    [{4: 500, 7: -4e4, 2000: 1e9}],
    [Object.fromEntries(draw(300, (_, row) => [10 * row + 9, -9999]))],
  ])('wild values are left out and named, case %#', (wild) => {
    const values = draw(3000, (rng, row) => wild[row] ?? 5 + rng.normal());
    const scale = measure(values);
    expectScale(scale, plain(values.filter((_, row) => !(row in wild))));
    expect(scale.outliers.count).toBe(Object.keys(wild).length);
    expect(Math.abs(wild[scale.outliers.row])).toBe(Math.max(...Object.values(wild).map(Math.abs)));
  });

  test('a constant column has no spread', () => {
    expect(measure([0.1, 0.1, 0.1])).toMatchObject({mean: 0.1, std: 0});
  });
});

test('a weight of 2 is the value twice, and a weight of 0 leaves it out', () => {
  expectScale(measureScale([1, 2, 7, 1e9], [2, 1, 1, 0]), plain([1, 1, 2, 7]));
});

test('the warning names the row and the column', () => {
  const scale = measureScale([0, 1, 2, 3, 4, 5, 1e6, 7, 8, 9, 10]);
  expect(describeOutliers('column 2 of x', scale, scale.outliers)).toBe(
    'row 6, column 2 of x is 1000000, while the other values lie between 0 and 10.',
  );
});

test.each([25, 1e3, 1e30])(
  'with heavy tails, a tenth of outliers of size %d leave a scale near the rest',
  (size) => {
    const estimator = new ScaleEstimator();
    draw(3000, (rng, row) => estimator.add(5 + (row % 10 ? 0.1 : size) * rng.normal(), row));
    const {mean, std} = estimator.result(true);
    expect(Math.abs(mean - 5)).toBeLessThan(0.05);
    expect(std).toBeLessThan(1.5);
  },
);
