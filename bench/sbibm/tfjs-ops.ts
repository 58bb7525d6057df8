// Times a training step of our flows beside the same flows written in tf.js ops, by processor time.
//
//   npx tsx bench/sbibm/tfjs-ops.ts
import * as tf from '@tensorflow/tfjs';
import * as bayes from 'tfjs-bayes';
import {useBackend} from 'tfjs-bayes/node';
import * as sbi from 'tfjs-bayes/sbi';
import {tasks} from './tasks';
import {timed} from './timed';

const [BATCH, STEPS, HIDDEN, BINS, TRANSFORMS] = [128, 100, 64, 8, 4];

type Kind = 'maf' | 'spline';

/** It has no masks and a fused ReLU, so it does less work than ours. */
function perceptron(widths: number[]) {
  const layers = widths.slice(1).map((units, i) => ({
    b: tf.variable(tf.randomNormal([widths[i], units], 0, 0.05, 'float32', 1)),
    bias: tf.variable(tf.zeros([units])),
    activation: i + 2 < widths.length ? ('relu' as const) : ('linear' as const),
  }));
  return (x: tf.Tensor) => layers.reduce((a, layer) => tf.fused.matMul({a, ...layer}), x);
}

/** The rational-quadratic spline on [0, 1], and the log of its slope. */
function spline(x: tf.Tensor, raw: tf.Tensor): tf.Tensor[] {
  const [rawWidths, rawHeights, rawLeft, rawRight] = tf.split(raw, 4, 1);
  const [widths, heights] = [tf.softmax(rawWidths), tf.softmax(rawHeights)];
  const [starts, bases] = [widths, heights].map((sizes) => tf.cumsum(sizes, 1, true));
  // Comparisons have no gradient in tf.js, but `step` has.
  const bin = tf.step(x.sub(starts)).mul(tf.step(starts.add(widths).sub(x)));
  const parts = [starts, bases, widths, heights, rawLeft.softplus(), rawRight.softplus()];
  const [start, base, width, height, left, right] = parts.map((p) => p.mul(bin).sum(1, true));
  const [s, xi] = [height.div(width), x.sub(start).div(width)];
  const [t, square] = [xi.mul(tf.sub(1, xi)), xi.square()];
  const denominator = s.add(left.add(right).sub(s.mul(2)).mul(t));
  const q = right.mul(square).add(s.mul(t).mul(2));
  const slope = q.add(left.mul(tf.sub(1, xi).square())).mul(s.div(denominator).square());
  return [base.add(height.mul(s.mul(square).add(left.mul(t))).div(denominator)), slope.log()];
}

async function stepsInOps(flow: Kind, theta: number[][], x: number[][]): Promise<void> {
  const [dimensions, size] = [theta[0].length, flow === 'spline' ? 2 + 4 * BINS : 2];
  const encoder = perceptron([x[0].length, HIDDEN, HIDDEN, HIDDEN / 2]);
  const conditioners = Array.from({length: TRANSFORMS}, () =>
    perceptron([dimensions + HIDDEN / 2, HIDDEN, HIDDEN, dimensions * size]),
  );
  const loss = () => {
    const features = encoder(tf.tensor(x.slice(0, BATCH)));
    let [y, logSlopes] = [tf.tensor(theta.slice(0, BATCH)), tf.scalar(0) as tf.Tensor];
    for (const conditioner of conditioners) {
      const raw = conditioner(tf.concat([y, features], 1)).reshape([-1, size]);
      const [shift, logScale] = [raw.slice([0, 0], [-1, 1]), raw.slice([0, 1], [-1, 1])];
      const affine = y.reshape([-1, 1]).sub(shift).mul(logScale.exp());
      const [next, logSlope] =
        flow === 'spline' ? spline(affine.sigmoid(), raw.slice([0, 2])) : [affine];
      logSlopes = logSlopes.add((logSlope?.add(logScale) ?? logScale).sum());
      y = next.reshape([BATCH, dimensions]);
    }
    return y.square().sum().div(2).sub(logSlopes) as tf.Scalar;
  };
  const optimizer = tf.train.adam(1e-5);
  for (let step = 0; step < STEPS; step++) optimizer.minimize(loss);
  optimizer.dispose();
  tf.disposeVariables();
}

async function main(): Promise<void> {
  await useBackend('wasm');
  bayes.accelerate();
  for (const name of ['two_moons', 'slcp']) {
    const {prior, simulator} = tasks[name];
    const {theta, x} = await sbi.simulate(prior, simulator, {count: 10 * BATCH + 10, seed: 1});
    const epochs = STEPS / 10;
    const schedule = {batchSize: BATCH, epochs, patience: epochs, validationSplit: 10 / x.length};
    for (const flow of ['spline', 'maf'] as const) {
      // The first run of each lets the compiler warm up.
      const ours = () => sbi.fitFlow(theta, x, {flow, seed: 1, ...schedule});
      const ops = () => stepsInOps(flow, theta, x);
      const milliseconds: number[] = [];
      for (const run of [ours, ops]) {
        await run();
        milliseconds.push((1000 * (await timed<unknown>(run))[1]) / STEPS);
      }
      const [a, b] = milliseconds.map((value) => value.toFixed(1));
      const ratio = (milliseconds[1] / milliseconds[0]).toFixed(1);
      console.log(`${name} ${flow}: ours ${a} ms, tf.js ops ${b} ms, ${ratio} times as long`);
    }
  }
}

void main();
