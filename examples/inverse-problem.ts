// An inverse problem, d = f(s, θ) + n: from one noisy, blurred and distorted image d, infer the
// parameters θ of the instrument together with all 1,024 pixels of the field s behind it.
//
//   npx tsx examples/inverse-problem.ts
import * as tf from '@tensorflow/tfjs';
import {nuts, type Chains} from 'tfjs-bayes/inference';
import {progressBar, useBackend} from 'tfjs-bayes/node';
import {marginalTable} from 'tfjs-bayes/plot';

const SIDE = 32;
const PIXELS = SIDE * SIDE;
const NOISE_STD = 0.3;
const TRUTH = {gain: 1.2, distortion: 0.4};

/** A value for each pair of indices. */
function grid(value: (i: number, j: number) => number): tf.Tensor {
  const values = Array.from({length: PIXELS}, (_, n) => value(Math.floor(n / SIDE), n % SIDE));
  return tf.tensor(values, [1, SIDE, SIDE]);
}

/** The model. Fields are [batch, SIDE, SIDE], so that all chains go through it at once. */
function makeModel() {
  // The orthonormal cosine transform, in which the prior and the blur are both diagonal.
  const basis = grid(
    (k, x) => Math.sqrt((k ? 2 : 1) / SIDE) * Math.cos((Math.PI * k * (x + 0.5)) / SIDE),
  );
  const toModes = (field: tf.Tensor) => tf.matMul(tf.matMul(basis, field), basis, false, true);
  const toPixels = (modes: tf.Tensor) => tf.matMul(tf.matMul(basis, modes, true), basis);
  const power = grid((i, j) => 4 / (1 + (Math.hypot(i, j) / 8) ** 2));
  const beam = grid((i, j) => Math.exp(-0.5 * (Math.hypot(i, j) / 12) ** 2));

  /** f(s, θ) = gain · b + distortion · b², where b is s blurred by the beam. */
  function forward(modes: tf.Tensor, gain: tf.Tensor | number, distortion: tf.Tensor | number) {
    const blurred = toPixels(modes.mul(beam));
    return blurred.mul(blurred.mul(distortion).add(gain));
  }

  /** ln p(s) + ln p(d | s, θ), up to a constant. The prior of θ is flat within its bounds. */
  function logPosterior(
    data: tf.Tensor,
    field: tf.Tensor,
    gain: tf.Tensor | number,
    distortion: tf.Tensor | number,
  ) {
    const modes = toModes(field.reshape([-1, SIDE, SIDE]));
    const misfit = forward(modes, gain, distortion)
      .sub(data)
      .square()
      .mul(NOISE_STD ** -2);
    return modes.square().div(power).add(misfit).sum([1, 2]).mul(-0.5);
  }

  /** The exact posterior of s when f is linear: its mean and its standard deviation per pixel. */
  function wienerFilter(data: tf.Tensor, gain: number) {
    const response = beam.mul(gain);
    const variance = power
      .reciprocal()
      .add(response.square().div(NOISE_STD ** 2))
      .reciprocal();
    const mean = toPixels(
      toModes(data)
        .mul(response)
        .mul(variance)
        .div(NOISE_STD ** 2),
    );
    const squares = basis.square();
    return {mean, std: tf.matMul(tf.matMul(squares, variance, true), squares).sqrt()};
  }

  const white = (seed: number) => tf.randomNormal([1, SIDE, SIDE], 0, 1, 'float32', seed);
  const modes = white(1).mul(power.sqrt());
  const observe = (distortion: number) =>
    forward(modes, TRUTH.gain, distortion).add(white(2).mul(NOISE_STD));
  return {field: toPixels(modes), observe, logPosterior, wienerFilter};
}

/** The posterior mean and standard deviation of the field, which is the last PIXELS parameters. */
function fieldMoments({samples}: Chains) {
  const fields = tf.tensor2d(samples.flat().map((draw) => draw.slice(-PIXELS)));
  const {mean, variance} = tf.moments(fields.reshape([-1, SIDE, SIDE]), 0);
  return {mean, std: variance.sqrt()};
}

const average = (values: tf.Tensor) => values.mean().dataSync()[0];
const rms = (values: tf.Tensor) => Math.sqrt(average(values.square()));

function printDiagnostics({rHat, ess, divergences}: Chains): void {
  const [worst, least] = [Math.max(...rHat).toFixed(3), Math.min(...ess).toFixed(0)];
  console.log(`Largest R-hat ${worst}, smallest ESS ${least}, ${divergences} divergences.`);
}

async function main(): Promise<void> {
  await useBackend('wasm');
  const {field, observe, logPosterior, wienerFilter} = makeModel();
  const blank = Array<number>(PIXELS).fill(0);
  const settings = {chains: 4, warmup: 100, seed: 1};

  console.log('Linear case, with θ known: NUTS against the Wiener filter');
  const linearData = observe(0);
  const linear = await nuts(
    {batched: (fields) => logPosterior(linearData, fields, TRUTH.gain, 0)},
    {...settings, samples: 200, initial: blank, onProgress: progressBar()},
  );
  printDiagnostics(linear);
  const [sampled, exact] = [fieldMoments(linear), wienerFilter(linearData, TRUTH.gain)];
  const offset = rms(sampled.mean.sub(exact.mean).div(exact.std));
  const expected = Math.sqrt(average(tf.reciprocal(linear.ess)));
  console.log(
    `Means differ by ${offset.toFixed(3)} σ; Monte Carlo error is ${expected.toFixed(3)} σ.`,
  );
  console.log(`Widths are ${average(sampled.std.div(exact.std)).toFixed(3)} of the filter's.\n`);

  console.log('Non-linear case: θ and the field together');
  const data = observe(TRUTH.distortion);
  const batched = (rows: tf.Tensor2D) => {
    const [gain, distortion, fields] = tf.split(
      rows.reshape([rows.shape[0], -1, 1]),
      [1, 1, PIXELS],
      1,
    );
    return logPosterior(data, fields, gain, distortion);
  };
  const joint = await nuts(
    {batched},
    {
      ...settings,
      samples: 300,
      initial: [1, 0, ...blank],
      names: [...Object.keys(TRUTH), ...blank.map((_, n) => `pixel ${n}`)],
      bounds: [[0.5, 2], [-1, 1], ...blank.map(() => null)],
      onProgress: progressBar(),
    },
  );
  printDiagnostics(joint);
  console.log(marginalTable(joint, {parameters: Object.keys(TRUTH), truth: TRUTH}));
  const {mean, std} = fieldMoments(joint);
  const covered = average(mean.sub(field).abs().less(std.mul(1.96)).toFloat());
  console.log(
    `The 95% intervals of the field hold ${(100 * covered).toFixed(1)}% of its true pixels.`,
  );
}

void main();
