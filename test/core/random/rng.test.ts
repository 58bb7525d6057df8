import {Rng} from 'tfjs-bayes';
import {normalCdf} from '../../../src/core/math/special';
import {expectClose} from '../../support/close';

const COUNT = 400_000;
const mean = (values, f = (v) => v) =>
  values.reduce((total, v, i) => total + f(v, i), 0) / values.length;

/** The Kolmogorov–Smirnov statistic times √n, which exceeds 1.95 one time in a thousand. */
function kolmogorov(values, cdf) {
  const gap = Float64Array.from(values)
    .sort()
    .reduce((most, v, i) => Math.max(most, Math.abs(cdf(v) - i / values.length)), 0);
  return gap * Math.sqrt(values.length);
}

test.each([
  ['normals', (rng) => rng.normals(COUNT)],
  ['normal', (rng) => Float64Array.from({length: COUNT}, () => rng.normal())],
])('%s follows the normal distribution, tails included, with no serial correlation', (_, draw) => {
  const values = draw(new Rng(0));
  expect(kolmogorov(values, normalCdf)).toBeLessThan(1.95);
  expectClose(
    mean(values, (v) => v ** 4),
    3,
    {absolute: 0.06},
  );
  expectClose(
    mean(values, (v) => Math.abs(v) > 3.7),
    2 * normalCdf(-3.7),
    {relative: 0.4},
  );
  expectClose(
    mean(values, (v, i) => v * values.at(i - 1)),
    0,
    {absolute: 0.006},
  );
});

test('uniform is uniform', () => {
  const rng = new Rng(1);
  expect(
    kolmogorov(
      Array.from({length: 50_000}, () => rng.uniform()),
      (u) => u,
    ),
  ).toBeLessThan(1.95);
});

test('signs are fair and independent', () => {
  const signs = new Rng(2).signs(COUNT);
  expect(new Set(signs)).toEqual(new Set([-1, 1]));
  expectClose([mean(signs), mean(signs, (v, i) => v * signs.at(i - 1))], [0, 0], {absolute: 0.006});
});

test.each([0, 0.01, 0.5, 0.9])('a mask of rate %d drops that share and has mean 1', (rate) => {
  const mask = new Rng(3).mask(COUNT, rate);
  expectClose(
    mean(mask, (v) => v === 0),
    rate,
    {absolute: 0.003},
  );
  expectClose(mean(mask), 1, {absolute: 0.02});
});

/** The drops by inversion, with a logarithm for each. */
function plainDrops(rng, count, rate) {
  const gap = () => Math.floor(Math.log(rng.uniform()) / Math.log1p(-rate));
  const places = [];
  for (let i = gap(); i < count; i += gap() + 1) places.push(i);
  return places;
}

test.each([
  [1_000_000, 0.01, 1],
  [100_000, 0.1, 1],
  [20_000, 0.5, 1],
  [20_000, 0.999, 1],
  [0, 0.5, 1],
  // Some of these have more drops than there is first room for.
  [10, 0.01, 2000],
])('%d units at a rate of %d are dropped where inversion drops them', (count, rate, repeats) => {
  const [rng, plain] = [new Rng(5), new Rng(5)];
  const repeated = (draw) => Array.from({length: repeats}, draw).join(';');
  expect(repeated(() => rng.drops(count, rate))).toBe(
    repeated(() => plainDrops(plain, count, rate)),
  );
  expect(rng.position()).toEqual(plain.position());
});

test.each([-0.1, 1.5, NaN])('a mask of rate %d is refused', (rate) => {
  expect(() => new Rng(0).mask(10, rate)).toThrow(/rate must be a number from 0 to 1/);
});

test('all permutations are equally likely', () => {
  const [rng, counts] = [new Rng(4), {}];
  for (let i = 0; i < 12_000; i++) {
    const order = rng.permutation(3).join();
    counts[order] = (counts[order] ?? 0) + 1;
  }
  expectClose(Object.values(counts), Array(6).fill(2000), {absolute: 160});
});

test('a seed repeats, and neighbouring seeds and keys are unrelated', () => {
  expect(new Rng(0, 'a').normals(9)).toEqual(new Rng(0, 'a').normals(9));
  for (const streamOf of [(i) => new Rng(i), (i) => new Rng(0, 'draw', i)]) {
    const firsts = Array.from({length: 10_000}, (_, i) => streamOf(i).normal());
    expect(kolmogorov(firsts, normalCdf)).toBeLessThan(1.95);
    expectClose(
      mean(firsts, (v, i) => v * firsts.at(i - 1)),
      0,
      {absolute: 0.04},
    );
  }
});
