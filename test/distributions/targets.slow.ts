// Each head, trained with an ordinary network on data of its kind, against the generating model.
import * as tf from '@tensorflow/tfjs';
import * as bayes from 'tfjs-bayes';
import {logGamma} from '../../src/core/math/gamma';
import {onWasm} from '../support/backends';
import {expectClose} from '../support/close';

onWasm();

const average = (values) => values.reduce((total, value) => total + value, 0) / values.length;
const normalPdf = (y, mean, std) =>
  Math.exp(-0.5 * ((y - mean) / std) ** 2) / std / Math.sqrt(2 * Math.PI);

/** Trains on 2,000 rows of `draw`, and returns the model with 4,000 further rows. */
async function trained(head, draw) {
  const rng = new bayes.Rng(1);
  const [train, test] = [2000, 4000].map((length) => {
    const x = Array.from({length}, () => 4 * rng.uniform() - 2);
    return {x, y: x.map((value) => draw(value, rng))};
  });
  const model = tf.sequential({
    layers: [
      bayes.layers.standardize({inputShape: [1]}),
      tf.layers.dense({
        units: 32,
        activation: 'relu',
        kernelInitializer: tf.initializers.glorotNormal({seed: 1}),
      }),
      head,
    ],
  });
  model.compile({optimizer: tf.train.adam(), loss: bayes.losses.nll(model)});
  const callbacks = bayes.callbacks.learningRateSchedule((step) => 0.03 * (1 - step / 800));
  await bayes.fit(model, train.x, train.y, {epochs: 40, batchSize: 100, callbacks, seed: 1});
  // The weights are fixed, so that what is measured is the head's fit.
  const options = {samples: 1, onWarning: () => {}};
  const quantiles = async (levels) =>
    (await bayes.predictQuantiles(model, test.x, levels, options)).map(([row]) => row);
  /** By how much the log-likelihood falls short of the generating model's. */
  const shortfall = async (logProb) =>
    average(test.x.map((x, n) => logProb(x, test.y[n]))) -
    average(await bayes.logPredictiveDensity(model, test.x, test.y, options));
  return {...test, quantiles, shortfall, predict: () => bayes.predict(model, test.x, options)};
}

const report = (name, ...figures) =>
  process.env.FIGURES && process.stdout.write(`${name}: ${figures}\n`);

test.each([
  [0.02, 25, 1, 0.199],
  [0.02, 25, 1e-9, 0.199],
  // With so many outliers, the central 68% holds 72% of the other rows.
  [0.05, 1e4, 1, 0.214],
  [0.01, 1e36, 1, 0.199],
])(
  "Student's t ignores a share %d of outliers of size %d, in units of %d",
  async (share, size, unit, trueWidth) => {
    const head = bayes.layers.studentTHead({dimensions: 1, seed: 2});
    const noise = (rng) => (rng.uniform() < share ? size : 0.1) * rng.normal();
    const fitted = await trained(head, (x, rng) => unit * (Math.sin(2 * x) + noise(rng)));
    const {mean} = await fitted.predict();
    const error = Math.sqrt(
      average(fitted.x.map((x, n) => (mean[n][0] / unit - Math.sin(2 * x)) ** 2)),
    );
    const width = average(
      (await fitted.quantiles([0.16, 0.84])).map(([low, high]) => (high - low) / unit),
    );
    report('RMS error, 68% width', error, width);
    expect(error).toBeLessThan(0.05);
    expectClose(width, trueWidth, {relative: 0.15});
  },
);

test.each([3e5, 1e-9])('the log-normal covers positive targets near %d', async (unit) => {
  const head = bayes.layers.logNormalHead({dimensions: 1, seed: 2});
  const fitted = await trained(
    head,
    (x, rng) => unit * Math.exp(Math.sin(x) + (0.8 + 0.1 * x) * rng.normal()),
  );
  const bounds = await fitted.quantiles([0.025, 0.25, 0.75, 0.975]);
  const inside = (low, high) =>
    average(bounds.map((row, n) => Number(row[low] < fitted.y[n] && fitted.y[n] < row[high])));
  report('50% and 95% coverage', inside(1, 2), inside(0, 3));
  expect(Math.min(...bounds.flat())).toBeGreaterThan(0);
  expectClose([inside(1, 2), inside(0, 3)], [0.5, 0.95], {absolute: 0.03});
});

function drawPoisson(mean, rng) {
  let count = 0;
  for (let time = -Math.log(rng.uniform()); time < mean; time -= Math.log(rng.uniform())) count++;
  return count;
}

test.each([
  ['poisson', 0.3, Infinity],
  ['poisson', 300, Infinity],
  ['negativeBinomial', 5, Infinity],
  ['negativeBinomial', 2, 3],
  ['negativeBinomial', 300, 3],
])('%s fits counts near %d of size %d', async (distribution, typical, size) => {
  const meanAt = (x) => typical * Math.exp(Math.sin(1.5 * x));
  const gain = (rng) =>
    size === 3 ? -Math.log(rng.uniform() * rng.uniform() * rng.uniform()) / 3 : 1;
  const head = bayes.layers.countHead({dimensions: 1, distribution, seed: 2});
  const fitted = await trained(head, (x, rng) => drawPoisson(meanAt(x) * gain(rng), rng));
  const shortfall = await fitted.shortfall((x, y) => {
    const mean = meanAt(x);
    if (size === Infinity) return y * Math.log(mean) - mean - logGamma(y + 1);
    return Math.log(((y + 1) * (y + 2)) / 2) - 3 * Math.log1p(mean / 3) - y * Math.log1p(3 / mean);
  });
  report('shortfall', shortfall);
  expect(Math.abs(shortfall)).toBeLessThan(0.05);
  expect((await fitted.quantiles([0.1, 0.9])).flat().every(Number.isInteger)).toBe(true);
});

test.each([
  [2, 'cross', (x) => [x, -x], () => 0.5],
  [3, 'trade weight', (x) => [Math.sin(x) + 1, x / 2 - 1], (x) => 1 / (1 + Math.exp(-2 * x))],
])('a mixture of %i follows two branches that %s', async (components, _, branches, share) => {
  const head = bayes.layers.mixtureHead({dimensions: 1, components, seed: 2});
  const draw = (x, rng) =>
    3e5 + 1e4 * (branches(x)[Number(rng.uniform() > share(x))] + 0.1 * rng.normal());
  const shortfall = await (
    await trained(head, draw)
  ).shortfall((x, y) => {
    const [first, second] = branches(x).map((mean) => normalPdf(y, 3e5 + 1e4 * mean, 1e3));
    return Math.log(share(x) * first + (1 - share(x)) * second);
  });
  report('shortfall', shortfall);
  expect(Math.abs(shortfall)).toBeLessThan(0.1);
});
