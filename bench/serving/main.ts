// One row through 100 held draws, beside tf.js's own predict on 100 rows of the same network without
// noise. Both do the same number of multiplications.
//
// npm run bench:serving
import * as tf from '@tensorflow/tfjs';
import * as bayes from 'tfjs-bayes';
import {backendInfo, useBackend} from 'tfjs-bayes/node';

const DRAWS = 100;
const INPUTS = 8;
const ROUNDS = 15;
const MILLISECONDS_PER_ROUND = 20;

const activation = 'relu';
const chain = (layers: tf.layers.Layer[]) =>
  tf.sequential({layers: [tf.layers.inputLayer({inputShape: [INPUTS]}), ...layers]});

/** Each makes one hidden layer, and the head that follows the last of them. */
const METHODS = {
  Flipout: {
    hidden: (units: number) => [bayes.layers.flipoutDense({units, activation, randomBias: true})],
    head: () => bayes.layers.gaussianHead({dimensions: 1, estimator: 'flipout'}),
  },
  'MC dropout': {
    hidden: (units: number) => [
      tf.layers.dense({units, activation}),
      bayes.layers.mcDropout({rate: 0.1}),
    ],
    head: () => bayes.layers.gaussianHead({dimensions: 1}),
  },
};

/** The median milliseconds of each call. They take turns, so that all meet the same conditions. */
async function timeEach(calls: (() => Promise<unknown>)[]): Promise<number[]> {
  const times = calls.map((): number[] => []);
  for (let round = 0; round < ROUNDS; round++) {
    for (const [i, call] of calls.entries()) {
      const start = performance.now();
      let count = 0;
      for (; performance.now() - start < MILLISECONDS_PER_ROUND; count++) await call();
      times[i].push((performance.now() - start) / count);
    }
  }
  return times.map((all) => all.sort((a, b) => a - b)[ROUNDS >> 1]);
}

async function read(y: tf.Tensor | tf.Tensor[]): Promise<void> {
  await [y].flat()[0].data();
  tf.dispose(y);
}

async function measure({hidden, head}: (typeof METHODS)[keyof typeof METHODS], widths: number[]) {
  const model = chain([...widths.flatMap(hidden), head()]);
  const plain = chain([
    ...widths.map((units) => tf.layers.dense({units, activation})),
    tf.layers.dense({units: 2}),
  ]);
  const [row, rows] = [1, DRAWS].map((count) =>
    tf.randomNormal([count, INPUTS], 0, 1, 'float32', 1),
  );
  const options = {samples: DRAWS, seed: 1};
  const functions = bayes.drawFunctions(model, options);
  const [byDefault, oneBatch, held, fresh] = await timeEach([
    () => read(plain.predict(rows)),
    () => read(plain.predict(rows, {batchSize: DRAWS})),
    () => read(functions.apply(row)),
    async () => read(await bayes.sample(model, row, options)),
  ]);
  for (const made of [functions, model, plain, row, rows]) made.dispose();
  const round = (value: number) => Number(value.toPrecision(2));
  return {
    'drawFunctions, ms': round(held),
    '÷ predict': round(held / byDefault),
    '÷ predict in one batch': round(held / oneBatch),
    'sample ÷ predict': round(fresh / byDefault),
  };
}

async function main(): Promise<void> {
  await useBackend('wasm');
  console.log(backendInfo());
  const table: Record<string, object> = {};
  for (const widths of [[50], [64, 64], [128, 128], [256, 256]]) {
    for (const [name, method] of Object.entries(METHODS)) {
      table[`${name} ${widths.join('-')}`] = await measure(method, widths);
    }
  }
  console.table(table);
}

void main();
