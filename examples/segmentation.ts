// Segmentation with an uncertainty map. A small U-Net learns to find discs in 64 noisy images, and
// then meets a kind of image that it never saw. Its doubt rises there, but does not mark every mistake.
//
// npx tsx examples/segmentation.ts
import {mkdirSync, writeFileSync} from 'node:fs';
import * as tf from '@tensorflow/tfjs';
import * as bayes from 'tfjs-bayes';
import {progressBar, useBackend} from 'tfjs-bayes/node';

const OUT = 'runs/segmentation';
const SIZE = 32;

type Grid = number[][];

const grid = (value: (row: number, column: number) => number): Grid =>
  Array.from({length: SIZE}, (_, i) => Array.from({length: SIZE}, (_, j) => value(i, j)));

/** A disc of brightness 1 in noise. `stripes` is the strength of a fault in the image's right half. */
function scene(rng: bayes.Rng, stripes = 0) {
  const [row, column] = [6 + 20 * rng.uniform(), 6 + 20 * rng.uniform()];
  const radius = 4 + 5 * rng.uniform();
  const mask = grid((i, j) => Number(Math.hypot(i - row, j - column) < radius));
  const fault = (i: number, j: number) => (j < SIZE / 2 ? 0 : stripes * Math.sin(i));
  return {image: grid((i, j) => mask[i][j] + 0.7 * rng.normal() + fault(i, j)), mask};
}

const withChannel = (values: Grid) => values.map((row) => row.map((value) => [value]));

function uNet(): tf.LayersModel {
  let seed = 0;
  const apply = (layer: tf.layers.Layer, x: tf.SymbolicTensor | tf.SymbolicTensor[]) =>
    layer.apply(x) as tf.SymbolicTensor;
  const conv = (filters: number, activation: 'relu' | 'softmax' = 'relu') =>
    bayes.layers.flipoutConv2d({filters, kernelSize: 3, padding: 'same', activation, seed: ++seed});
  const input = tf.input({shape: [SIZE, SIZE, 1]});
  const fine = apply(conv(8), input);
  const coarse = apply(
    conv(16),
    apply(conv(16), apply(tf.layers.maxPooling2d({poolSize: 2}), fine)),
  );
  const both = apply(tf.layers.concatenate(), [fine, apply(tf.layers.upSampling2d({}), coarse)]);
  return tf.model({inputs: input, outputs: apply(conv(2, 'softmax'), apply(conv(8), both))});
}

interface Column {
  title: string;
  /** The values that are drawn white and black. */
  range: [number, number];
  grids: Grid[];
}

/** One row of grey images for each scene. */
function figure(columns: Column[], rows: string[]): string {
  const [cell, left, top] = [150, 70, 44];
  const text = (x: number, y: number, words: string) => `<text x="${x}" y="${y}">${words}</text>`;
  const parts = columns.flatMap(({title, range: [white, black], grids}, k) => [
    text(left + k * cell, 16, title),
    text(left + k * cell, 34, `white ${white}, black ${black}`),
    ...grids.map((values, n) => {
      const pixels = values.flatMap((row, i) =>
        row.map((value, j) => {
          const lightness = (100 * (black - value)) / (black - white);
          return `<path d="M${j} ${i}h1v1h-1" fill="hsl(0,0%,${lightness.toFixed(0)}%)"/>`;
        }),
      );
      const frame = `<rect width="${SIZE}" height="${SIZE}" fill="none" stroke="gray" stroke-width=".25"/>`;
      const place = `translate(${left + k * cell} ${top + n * cell}) scale(${128 / SIZE})`;
      return `<g transform="${place}" shape-rendering="crispEdges">${pixels.join('')}${frame}</g>`;
    }),
  ]);
  const labels = rows.map((label, n) => text(4, top + n * cell + 68, label));
  const size = `width="${left + columns.length * cell}" height="${top + rows.length * cell}"`;
  const style = 'style="font: 13px sans-serif; background: white"';
  return `<svg xmlns="http://www.w3.org/2000/svg" ${size} ${style}>${[...parts, ...labels].join('')}</svg>`;
}

async function main(): Promise<void> {
  await useBackend('wasm');
  const rng = new bayes.Rng(0);
  const scenes = (count: number, stripes = 0) =>
    Array.from({length: count}, () => scene(rng, stripes));
  const [train, test] = [scenes(64), [...scenes(50), ...scenes(50, 2)]];

  const model = uNet();
  model.compile({optimizer: tf.train.adam(0.01), loss: 'sparseCategoricalCrossentropy'});
  const [x, y] = [train.map((s) => withChannel(s.image)), train.map((s) => withChannel(s.mask))];
  await bayes.fit(model, x, y, {epochs: 100, batchSize: 16, seed: 1, onProgress: progressBar()});

  const images = test.map((s) => withChannel(s.image));
  const p = await bayes.predictClasses<Grid[]>(model, images, {samples: 20, seed: 2});
  const disc = p.probabilities.map((image) => grid((i, j) => image[i][j][1]));
  const right = test.map(({mask}, n) =>
    grid((i, j) => Number(Math.round(disc[n][i][j]) === mask[i][j])),
  );
  const mean = (grids: Grid[]) =>
    grids.flat(2).reduce((a, b) => a + b) / (grids.length * SIZE ** 2);
  for (const [name, start] of Object.entries({familiar: 0, striped: 50})) {
    const [accuracy, doubt] = [right, p.mutualInformation].map((all) =>
      mean(all.slice(start, start + 50)),
    );
    console.log(
      `${name} images: ${(100 * accuracy).toFixed(1)}% of pixels right, ` +
        `doubt about the weights ${doubt.toFixed(4)} nats a pixel`,
    );
  }

  const shown = (grids: Grid[]) => [0, 1, 50].map((n) => grids[n]);
  const columns: Column[] = [
    {title: 'Image', range: [-2, 3], grids: shown(test.map((s) => s.image))},
    {title: 'True disc', range: [0, 1], grids: shown(test.map((s) => s.mask))},
    {title: 'Probability of disc', range: [0, 1], grids: shown(disc)},
    {title: 'All uncertainty (nats)', range: [0, 0.7], grids: shown(p.entropy)},
    {title: 'From the weights (nats)', range: [0, 0.2], grids: shown(p.mutualInformation)},
  ];
  mkdirSync(OUT, {recursive: true});
  writeFileSync(`${OUT}/uncertainty.svg`, figure(columns, ['familiar', 'familiar', 'striped']));
  console.log(`Wrote ${OUT}/uncertainty.svg`);
}

void main();
