// The laws that every head obeys. reference.py computes the expected values with SciPy.
import * as tf from '@tensorflow/tfjs';
import * as bayes from 'tfjs-bayes';
import {onEachBackend} from '../support/backends';
import {expectClose, flat} from '../support/close';
import {columnMoments} from '../support/models';
import {cases, extremes} from './reference.json';

const exact = {absolute: 1e-10, relative: 1e-9};
const range = (count) => [...Array(count).keys()];
const sum = (values) => values.reduce((total, value) => total + value, 0);

/** Central differences of the float64 density. */
function slopes(head, packed, y) {
  return packed.map((value, k) => {
    const step = 1e-4 * Math.abs(value || 1);
    const [ahead, behind] = [step, -step].map((move) =>
      head.logProb(packed.with(k, value + move), y),
    );
    return (behind - ahead) / (2 * step);
  });
}

describe.each(cases)('$name', ({layer, args, packed, y, ...expected}) => {
  const {head} = bayes.layers[layer](args);

  test("has SciPy's density, moments and distribution function", () => {
    expect(head.width).toBe(packed.length);
    expectClose(head.logProb(packed, y), expected.logProb, exact);
    const {mean, variance} = head.moments(Float32Array.from(packed));
    expectClose([mean, variance], [expected.mean, expected.variance], exact);
    expectClose(
      y.map((value, d) => head.cdf(packed, value, d)),
      expected.cdf,
      exact,
    );
    expectClose([head.cdf(packed, -Infinity, 0), head.cdf(packed, Infinity, 0)], [0, 1], exact);
  });

  test('has a density that sums to 1, and gives its moments and distribution function', () => {
    const [first, second] = expected.mean.map((mean, d) => {
      const std = Math.sqrt(expected.variance[d]);
      const step = head.discrete ? 1 : std / 6;
      const start = head.discrete ? 0 : y[d] - 119.5 * step;
      return {step, points: range(head.discrete ? 260 : 240).map((i) => start + i * step)};
    });
    const cells = first.points.flatMap((a) =>
      second.points.map((b) => [
        a,
        b,
        Math.exp(head.logProb(packed, [a, b])) * first.step * second.step,
      ]),
    );
    const average = (f) => sum(cells.map(([a, b, mass]) => mass * f(a, b)));
    const [m, n] = expected.mean;
    const loose = {absolute: 2e-3, relative: 2e-3};
    expectClose([average(() => 1), average((a) => a), average((_, b) => b)], [1, m, n], loose);
    expectClose(
      average((a) => (a - m) ** 2),
      expected.variance[0],
      loose,
    );
    expectClose(
      average((a, b) => (a - m) * (b - n)),
      head.covariance?.(packed)[0][1] ?? 0,
      loose,
    );
    expectClose(
      average((a) => Number(a <= y[0])),
      expected.cdf[0],
      loose,
    );
  });

  test('draws from that distribution', () => {
    const rng = new bayes.Rng(1);
    const draws = range(8000).map(() => head.sample(packed, rng));
    const {mean, variance} = columnMoments(draws);
    expectClose(variance, expected.variance, {relative: 0.12});
    for (const d of [0, 1]) {
      expectClose(mean[d], expected.mean[d], {absolute: 4 * Math.sqrt(variance[d] / 8000)});
      const sorted = draws.map((draw) => draw[d]).sort((a, b) => a - b);
      const quantiles = [200, 2000, 4000, 6000, 7800].map((rank) => sorted[rank]);
      expectClose(
        quantiles.map((value) => head.cdf(packed, value, d)),
        quantiles.map((value) => (sorted.findLastIndex((other) => other <= value) + 1) / 8000),
        {absolute: 0.02},
      );
    }
    expect(draws.flat().every(Number.isInteger)).toBe(head.discrete === true);
  });

  onEachBackend(() => {
    const nll = (observed) => (rows) =>
      head.nll(
        tf.tensor([y.map((value, d) => (observed?.[d] === 0 ? 1 : value))]),
        rows,
        observed && tf.tensor([observed]),
      );

    test('trains on the same density, with the gradient of finite differences', () => {
      for (const observed of [undefined, [1, 1]]) {
        const {value, grad} = tf.valueAndGrad(nll(observed))(tf.tensor([packed]));
        expectClose(value, -expected.logProb);
        expectClose(grad, slopes(head, packed, y), {absolute: 2e-5, relative: 1e-3});
      }
    });

    test('marginalises missing targets', () => {
      const values = [
        [1, 0],
        [0, 1],
        [0, 0],
      ].map((observed) => nll(observed)(tf.tensor([packed])));
      expectClose(values.map(flat), [-expected.alone[0], -expected.alone[1], 0]);
      expectClose(
        tf.grad(nll([0, 0]))(tf.tensor([packed])),
        packed.map(() => 0),
      );
    });

    test.each([-100, 100])('has a finite loss and gradient at raw values of %i', (raw) => {
      const model = tf.sequential({layers: [bayes.layers[layer]({...args, inputShape: [3, 2]})]});
      for (const weight of model.trainableWeights) weight.write(tf.fill(weight.shape, raw));
      const loss = () =>
        tf.mean(bayes.losses.nll(model)(tf.fill([4, 3, 2], 3), model.apply(tf.zeros([4, 3, 2]))));
      const {value, grads} = tf.variableGrads(
        loss,
        model.trainableWeights.map((weight) => weight.read()),
      );
      expect([value, ...Object.values(grads)].flatMap(flat).every(Number.isFinite)).toBe(true);
    });
  });
});

onEachBackend(() => {
  test.each(extremes)('%s %j keeps its precision at %j', (layer, args, packed, y, logProb) => {
    const {head} = bayes.layers[layer]({...args, dimensions: 1});
    const {value, grad} = tf.valueAndGrad((rows) => head.nll(tf.tensor([[y]]), rows))(
      tf.tensor([packed]),
    );
    expectClose(value, -logProb, {absolute: 1e-3});
    expectClose(head.logProb(packed, [y]), logProb, {absolute: 1e-6, relative: 0});
    expect(flat(grad).every(Number.isFinite)).toBe(true);
  });

  test.each([1, 1e-20, 3e5])(
    'a full Gaussian in units of %d marginalises its middle target',
    (unit) => {
      const {head} = bayes.layers.gaussianHead({dimensions: 3});
      const packed = tf.tensor([[1, -1, 0.5, 0.8, -0.4, 1.5, 0.7, 0.2, 0.6]]).mul(unit);
      const y = tf.tensor([[0.3 * unit, 1, 2 * unit]]);
      // The first and last targets have the factor [[0.8, 0], [0.7, √(0.2² + 0.6²)]].
      const marginal = tf.tensor([[1, 0.5, 0.8, 0.7, Math.sqrt(0.4)]]).mul(unit);
      const expected = tf.valueAndGrad((p) =>
        bayes.losses.gaussianNll(tf.tensor([[0.3, 2]]).mul(unit), p),
      )(marginal);
      const {value, grad} = tf.valueAndGrad((p) => head.nll(y, p, tf.tensor([[1, 0, 1]])))(packed);
      expectClose(value, expected.value);
      const [a, b, c, d, e] = flat(expected.grad.mul(unit));
      const share = e / Math.sqrt(0.4);
      expectClose(grad.mul(unit), [a, 0, b, c, 0, 0, d, 0.2 * share, 0.6 * share], {
        absolute: 1e-4,
        relative: 1e-3,
      });
    },
  );
});

test.each([
  ['countHead', [0, 3, 1e9], [-1, 2.5], /whole numbers/],
  ['logNormalHead', [1e-30, 2], [0, -1], /above 0/],
])('%s names the targets that it cannot take', (layer, good, bad, reason) => {
  const {head} = bayes.layers[layer]({dimensions: 1});
  expect(good.map(head.checkTarget)).toEqual(good.map(() => undefined));
  for (const value of bad) expect(head.checkTarget(value)).toMatch(reason);
  for (const value of bad) expect(head.logProb([1, 1], [value])).toBe(-Infinity);
});

test("Student's t has no variance up to 2 degrees of freedom, and no mean up to 1", () => {
  const {head} = bayes.layers.studentTHead({dimensions: 2});
  const moments = {mean: [3, NaN], variance: [Infinity, Infinity]};
  expect(head.moments([3, 3, 1, 1, 1.5, 1])).toEqual(moments);
});
