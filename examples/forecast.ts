// A forecast with intervals. An LSTM with Gaussian weights reads one day of a simulated hourly load,
// and predicts the next twelve hours.
//
// npx tsx examples/forecast.ts
import {mkdirSync, writeFileSync} from 'node:fs';
import * as tf from '@tensorflow/tfjs';
import * as bayes from 'tfjs-bayes';
import {progressBar, useBackend} from 'tfjs-bayes/node';
import {bandPlot} from 'tfjs-bayes/plot';

const OUT = 'runs/forecast';
const [PAST, AHEAD] = [24, 12];
const LEVELS = [0.05, 0.25, 0.5, 0.75, 0.95];

/** In kW: a daily cycle, a level that drifts, and noise that is larger at the daily peak. */
function simulateLoad(hours: number, rng: bayes.Rng): number[] {
  let drift = 0;
  return Array.from({length: hours}, (_, hour) => {
    const cycle = Math.sin((2 * Math.PI * hour) / 24);
    drift = 0.98 * drift + 8 * rng.normal();
    return 500 + 120 * cycle + drift + (12 + 8 * cycle) * rng.normal();
  });
}

/** No hour is a target twice, which would overstate how much data there is. */
function windows(series: number[]) {
  const stride = AHEAD + 1;
  const count = Math.floor((series.length - PAST) / stride);
  const starts = Array.from({length: count}, (_, i) => i * stride);
  return {
    x: starts.map((at) => series.slice(at, at + PAST).map((value) => [value])),
    y: starts.map((at) => series.slice(at + PAST, at + PAST + AHEAD)),
  };
}

async function main(): Promise<void> {
  await useBackend('wasm');
  const series = simulateLoad(3 * 8760, new bayes.Rng(0));
  const [train, test] = [windows(series.slice(0, 2 * 8760)), windows(series.slice(2 * 8760))];

  const lstm = tf.layers.lstm({
    units: 16,
    kernelInitializer: tf.initializers.glorotNormal({seed: 1}),
    recurrentInitializer: tf.initializers.glorotNormal({seed: 2}),
  });
  const model = tf.sequential({
    layers: [
      bayes.layers.standardize({inputShape: [PAST, 1]}),
      bayes.layers.variational({layer: lstm, seed: 3}),
      bayes.layers.gaussianHead({dimensions: AHEAD, covariance: 'diagonal', seed: 4}),
    ],
  });
  model.compile({optimizer: tf.train.adam(), loss: bayes.losses.nll(model)});
  const [epochs, batchSize] = [40, 128];
  const steps = epochs * Math.ceil(train.x.length / batchSize);
  await bayes.fit(model, train.x, train.y, {
    epochs,
    batchSize,
    callbacks: bayes.callbacks.learningRateSchedule((step) => 0.03 * (1 - step / steps)),
    seed: 5,
    onProgress: progressBar(),
  });

  // [window][hour ahead][level]
  const quantiles = await bayes.predictQuantiles(model, test.x, LEVELS, {samples: 20, seed: 6});
  console.log(`The 90% intervals of ${test.y.length} forecasts in a later year:`);
  for (const hour of [0, 3, 7, 11]) {
    const intervals = quantiles.map((forecast) => [forecast[hour][0], forecast[hour][4]]);
    const hits = intervals.filter(
      ([low, high], n) => low < test.y[n][hour] && test.y[n][hour] < high,
    );
    const width = intervals.reduce((sum, [low, high]) => sum + high - low, 0) / intervals.length;
    const share = (100 * hits.length) / intervals.length;
    console.log(
      `${hour + 1} h ahead: ${width.toFixed(0)} kW wide, ${share.toFixed(1)}% hold the truth`,
    );
  }

  const hours = Array.from({length: PAST + AHEAD}, (_, i) => i + 1 - PAST);
  const figure = bandPlot(
    hours.slice(PAST),
    {quantiles: quantiles[0].map((levels) => [levels]), levels: LEVELS},
    {
      data: {x: hours, y: [...test.x[0].flat(), ...test.y[0]]},
      title: 'The first forecast of the test year',
      xLabel: 'hours from now',
      yLabel: 'load (kW)',
    },
  );
  mkdirSync(OUT, {recursive: true});
  writeFileSync(`${OUT}/forecast.svg`, figure);
  console.log(`Wrote ${OUT}/forecast.svg`);
}

void main();
