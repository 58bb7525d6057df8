import * as tf from '@tensorflow/tfjs';
import * as bayes from 'tfjs-bayes';
import {buildNetwork} from '../../examples/cmb/networks';
import {LogPower} from '../../examples/cmb/networks/log-power';
import {METHODS, NETWORKS, TRAITS} from '../../examples/cmb/networks/options';
import {onWasm} from '../support/backends';
import {expectClose} from '../support/close';

onWasm();

const convKernels = (model) => model.weights.filter(({shape}) => shape.length === 4);

// Σ k² · in · out over the convolutions of the paper's Fig. 3, and what five or three pools leave.
test.each([
  ['vgg', 10, 57_744, 8 * 8 * 32],
  ['alexnet', 6, 58_144, 16 * 16 * 32],
])('%s has the shape of the paper’s', (network, convs, weights, features) => {
  const model = buildNetwork({network, method: 'plain', size: 256, seed: 0});
  const sizes = convKernels(model).map(({shape}) => tf.util.sizeFromShape(shape));
  expect(sizes).toHaveLength(convs);
  expect(sizes.reduce((a, b) => a + b)).toBe(weights);
  expect(model.layers.at(-1).input.shape).toEqual([null, features]);
  const renorms = model.layers.filter((layer) => layer instanceof bayes.BatchRenorm);
  expect(renorms).toHaveLength(network === 'vgg' ? 9 : 0);
});

describe.each(NETWORKS)('%s', (network) => {
  test.each(METHODS)('with %s reads its smallest map, with noise unless plain', async (method) => {
    const size = TRAITS[network].minSize;
    const model = buildNetwork({network, method, size, seed: 0, rate: 0.3});
    const x = tf.tensor(new bayes.Rng(1).normals(size * size), [1, size, size, 1]);
    const {epistemicStd} = await bayes.predict(model, x, {samples: 3, seed: 2});
    expect(epistemicStd[0].map((std) => std > 0)).toEqual(Array(3).fill(method !== 'plain'));
    expect(bayes.klDivergence(model) > 0).toBe(method === 'flipout' || method === 'reparam');
    tf.dispose(x);
    model.dispose();
  });
});

test('LogPower is the log of each channel’s mean square, and finite for a blank one', () => {
  const x = tf.tensor([1, 0, -2, 0, 3, 0, -4, 0], [1, 2, 2, 2]);
  expectClose(new LogPower().apply(x), [Math.log(7.5), Math.log(1e-6)]);
});

test('the spectrogram puts a plane wave in the channel of its two frequencies, and is not trained', () => {
  const model = buildNetwork({network: 'spectrogram', method: 'flipout', size: 128, seed: 0});
  const banks = tf.model({inputs: model.inputs, outputs: model.layers[5].output});
  expect(banks.trainableWeights).toEqual([]);
  // Filter f is centred on (f + ½) π / 32 radians a pixel.
  const phase = (i) => (Math.PI / 32) * (5.5 * (i % 128) + 20.5 * Math.floor(i / 128));
  const wave = Float32Array.from({length: 128 ** 2}, (_, i) => Math.cos(phase(i)));
  const [logPowers] = banks.predict(tf.tensor(wave, [1, 128, 128, 1])).arraySync();
  expect(logPowers.indexOf(Math.max(...logPowers))).toBe(32 * 5 + 20);
});
