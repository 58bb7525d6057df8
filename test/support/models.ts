import {mkdtempSync, rmSync} from 'node:fs';
import {tmpdir} from 'node:os';
import {join} from 'node:path';
import * as tf from '@tensorflow/tfjs';
import * as bayes from 'tfjs-bayes';
import {flat} from './close';

export const rhoOf = (std) => Math.log(Math.expm1(std));
export const constant = (value) => tf.initializers.constant({value});

/** Initializers for weights that are N(mean, std²). */
export const posterior = (mean, std) => ({
  kernelInitializer: constant(mean),
  rhoInitializer: constant(rhoOf(std)),
});

export function normalTensor(shape, seed = 0) {
  return tf.tensor(new bayes.Rng(seed, 'test').normals(tf.util.sizeFromShape(shape)), shape);
}

export const weightsOf = (model) => model.getWeights().map(flat);

/** Rows of 3 inputs and 2 targets, with noise of standard deviation 0.1. */
export function toyData(count, seed = 0) {
  const rng = new bayes.Rng(seed, 'toy');
  const x = Array.from({length: count}, () => [rng.normal(), rng.normal(), rng.normal()]);
  return {x, y: x.map(([a, b, c]) => [a - b, 2 * c].map((value) => value + 0.1 * rng.normal()))};
}

/** A compiled model for `toyData`, whose optimizer is disposed with it. */
export function toyModel(options = {}, compile = {}) {
  const model = tf.sequential({
    layers: [
      bayes.layers.standardize({inputShape: [3]}),
      bayes.layers.flipoutDense({units: 8, activation: 'tanh', seed: 1, ...options}),
      bayes.layers.gaussianHead({dimensions: 2, seed: 2}),
    ],
  });
  model.compile({optimizer: 'adam', loss: bayes.losses.gaussianNll, ...compile});
  return model;
}

/** Returns a function that makes a fresh directory, with a space in its name, for this file's tests. */
export function temporaryDirectories() {
  const root = mkdtempSync(join(tmpdir(), 'tfjs bayes '));
  afterAll(() => rmSync(root, {recursive: true}));
  return () => mkdtempSync(join(root, 'a dir '));
}

/** The mean and variance of each column of `rows`. */
export function columnMoments(rows) {
  const average = (f) =>
    rows[0].map((_, k) => rows.reduce((t, row) => t + f(row[k], k), 0) / rows.length);
  const mean = average((value) => value);
  return {mean, variance: average((value, k) => (value - mean[k]) ** 2)};
}
