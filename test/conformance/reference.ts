// The problem in float64, from the definitions and without tf.js. Gradients are central differences.
import {Rng} from '../../src/core/random/rng';
import * as problem from './problem';

const {ROWS, SLOPE, random, renorm, moving, head} = problem;
const range = (count) => [...Array(count).keys()];
const sum = (values) => values.reduce((a, b) => a + b, 0);
const average = (values) => sum(values) / values.length;
const softplus = (value) => Math.log1p(Math.exp(value));
const stdOf = (rho) => softplus(rho) + 1e-12;
const rowsOf = (values) =>
  range(ROWS).map((n) =>
    values.slice((n * values.length) / ROWS, ((n + 1) * values.length) / ROWS),
  );

function dense(input, kernel, bias) {
  return bias.map((b, j) =>
    input.reduce((total, v, i) => total + v * kernel[i * bias.length + j], b),
  );
}

/** For square, channels-last images: the values under each window, with zeros outside. */
function windows(image, channels, size, stride, pad) {
  const side = Math.sqrt(image.length / channels);
  const count = (side + 2 * pad - size) / stride + 1;
  return range(count ** 2).map((at) => {
    const values = [];
    for (let tap = 0; tap < size ** 2; tap++) {
      const row = Math.floor(at / count) * stride + Math.floor(tap / size) - pad;
      const column = (at % count) * stride + (tap % size) - pad;
      const inside = Math.min(row, column) >= 0 && Math.max(row, column) < side;
      for (let c = 0; c < channels; c++)
        values.push(inside ? image[(row * side + column) * channels + c] : 0);
    }
    return values;
  });
}

const channel = (values, c) => values.filter((_, i) => i % 3 === c);
const POOLS = {max: (values) => Math.max(...values), average};

const movingStd = (c) => Math.sqrt(moving.variance[c] + 1e-3);
const byMovingStatistics = (images) =>
  images.map((image) => image.map((v, i) => (v - moving.mean[i % 3]) / movingStd(i % 3)));

/** Renormalization in training. Its r and d are constants, so they keep their first values. */
function byBatchStatistics() {
  const corrections = [];
  return (images) => {
    const maps = range(3).map((c) => {
      const values = images.flatMap((image) => channel(image, c));
      const mean = average(values);
      const std = Math.sqrt(average(values.map((v) => (v - mean) ** 2)) + 1e-3);
      const [r, d] = (corrections[c] ??= [
        std / movingStd(c),
        (mean - moving.mean[c]) / movingStd(c),
      ]);
      return (value) => ((value - mean) / std) * r + d;
    });
    return images.map((image) => image.map((v, i) => maps[i % 3](v)));
  };
}

/** Each row's Gaussian, as its mean and Cholesky factor. `noise[layer][row]` is that row's ε. */
function forward(noise, normalize, pool) {
  const stds = random.map(({rho}) => rho.map(stdOf));
  const layer = (k, n) => {
    const kernel = random[k].mean.map((mean, i) => mean + stds[k][i] * noise[k][n][i]);
    return (input) => dense(input, kernel, random[k].bias);
  };
  const convolved = rowsOf(problem.x).map((image, n) =>
    windows(image, 2, 3, 1, 1).flatMap(layer(0, n)),
  );
  return normalize(convolved).map((image, n) => {
    const scaled = image.map((v, i) => renorm.gamma[i % 3] * v + renorm.beta[i % 3]);
    const active = scaled.map((v) => Math.max(v, SLOPE * v));
    const pooled = windows(active, 3, 2, 2, 0).flatMap((w) =>
      range(3).map((c) => POOLS[pool](channel(w, c))),
    );
    let h = windows(pooled, 3, 2, 1, 0).flatMap(layer(1, n));
    for (let k = 2; k < random.length; k++) h = layer(k, n)(h).map(Math.tanh);
    const {targetMean, targetScale: scale} = problem.TARGETS;
    const raw = dense(
      h.map((v) => v / Math.sqrt(h.length)),
      head.scaleKernel,
      head.scaleBias,
    );
    const [d0, d1] = [raw[0], raw[2]].map((v) => (softplus(v) + 1e-6) / Math.LN2);
    return {
      mean: dense(h, head.kernel, head.bias).map((v, j) => v * scale[j] + targetMean[j]),
      factor: [scale[0] * d0, scale[1] * raw[1] * d0, scale[1] * d1],
    };
  });
}

function nll({mean, factor: [a, b, c]}, target) {
  const z0 = (target[0] - mean[0]) / a;
  const z1 = (target[1] - mean[1] - b * z0) / c;
  return (z0 ** 2 + z1 ** 2) / 2 + Math.log(2 * Math.PI * a * c);
}

const klTerm = (mean, std) => (mean ** 2 + std ** 2 - 1) / 2 - Math.log(std);
const kl = () =>
  sum(random.map(({mean, rho}) => sum(mean.map((m, i) => klTerm(m, stdOf(rho[i]))))));

/** Flipout flips the signs of ε for each row. The second layer reparameterizes, and flips none. */
function trainingNoise(rng, k) {
  const {shape, mean} = random[k];
  const [inputs, outputs] = shape.slice(-2);
  const signs = (count) => (k === 1 ? Array(ROWS * count).fill(1) : rng.signs(ROWS * count));
  const [s, r, epsilon] = [signs(inputs), signs(outputs), [...rng.normals(mean.length)]];
  return range(ROWS).map((n) =>
    epsilon.map(
      (e, i) =>
        e * s[n * inputs + (Math.floor(i / outputs) % inputs)] * r[n * outputs + (i % outputs)],
    ),
  );
}

function lossAndGradients(rngOf, examples, pool) {
  const [noise, normalize] = [
    random.map((_, k) => trainingNoise(rngOf(k), k)),
    byBatchStatistics(),
  ];
  const targets = rowsOf(problem.y);
  const loss = () =>
    average(forward(noise, normalize, pool).map((row, n) => nll(row, targets[n]))) +
    kl() / examples;
  const [value, step] = [loss(), 1e-6];
  const gradients = problem.weights.map((values) =>
    values.map((start, i) => {
      const [above, below] = [start + step, start - step].map((at) => ((values[i] = at), loss()));
      values[i] = start;
      return (above - below) / (2 * step);
    }),
  );
  return {loss: value, gradients};
}

function prediction(pool) {
  const draws = range(problem.DRAWS).map((draw) => {
    const epsilon = (k) =>
      new Rng(problem.SEEDS.predict, 'weights', 0, draw, k).normals(random[k].mean.length);
    return forward(
      random.map((_, k) => Array(ROWS).fill(epsilon(k))),
      byMovingStatistics,
      pool,
    );
  });
  const each = (reduce) =>
    range(ROWS).map((n) =>
      range(2).map((j) =>
        reduce(
          draws.map((rows) => rows[n]),
          j,
        ),
      ),
    );
  const mean = (rows, j) => average(rows.map((row) => row.mean[j]));
  const variance = ([a, b, c], j) => (j === 0 ? a ** 2 : b ** 2 + c ** 2);
  return {
    mean: each(mean),
    aleatoricStd: each((rows, j) => Math.sqrt(average(rows.map((row) => variance(row.factor, j))))),
    epistemicStd: each((rows, j) =>
      Math.sqrt(average(rows.map((row) => (row.mean[j] - mean(rows, j)) ** 2))),
    ),
  };
}

/** What `observeNetwork(pool)` should return. The seeds' keys are those that the library keeps. */
export function reference(pool) {
  const depths = [0, 4, 6, 7, 8, 9, 10, 11, 12, 13];
  const direct = lossAndGradients((k) => new Rng(k, 'noise', depths[k]), problem.EXAMPLES, pool);
  const fitted = lossAndGradients(
    (k) => new Rng(problem.SEEDS.fit, 'training', 0, k, k),
    problem.EXAMPLES,
    pool,
  );
  const slopes = fitted.gradients.flat();
  const norm = Math.hypot(...slopes);
  return {
    ...direct,
    kl: kl(),
    fit: {loss: fitted.loss, step: slopes.map((slope) => (-slope * problem.CLIP_NORM) / norm)},
    prediction: prediction(pool),
  };
}
