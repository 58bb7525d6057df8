// Subclasses written for 0.1.0 may override members that are now deprecated.
import * as tf from '@tensorflow/tfjs';
import * as bayes from 'tfjs-bayes';
import {onWasm} from '../support/backends';
import {expectClose, flat} from '../support/close';
import {posterior} from '../support/models';

onWasm();

const modelOf = (Kind, args = posterior(1, 0.5)) =>
  tf.sequential({layers: [new Kind({inputShape: [2], units: 3, seed: 1, ...args})]});
const x = [[1, 2]];
const drawsOf = async (model) => flat(await bayes.sample(model, x, {samples: 4, seed: 1}));

test('kernelLaw decides the KL, the noise in training and the draws', async () => {
  class Cold extends bayes.FlipoutDense {
    kernelLaw() {
      const {center, spread} = super.kernelLaw();
      return {center, spread: tf.mul(spread, 0.2)};
    }
  }
  const [cold, narrow] = [modelOf(Cold), modelOf(bayes.FlipoutDense, posterior(1, 0.1))];
  expectClose(bayes.klDivergence(cold), bayes.klDivergence(narrow));
  expectClose(cold.predict(tf.tensor(x)), narrow.predict(tf.tensor(x)));
  expectClose(await drawsOf(cold), await drawsOf(narrow));
});

test('kernelNoise decides the draws', async () => {
  class Doubled extends bayes.DropConnectDense {
    kernelNoise(count) {
      return new Float32Array(count).fill(2);
    }
  }
  const model = modelOf(Doubled, {rate: 0.5, kernelInitializer: 'ones'});
  expectClose([flat(model.predict(tf.tensor(x))), await drawsOf(model)], new Array(15).fill(6));
});

test('noisyProduct decides the output in training, and can use map', () => {
  class Noiseless extends bayes.ReparamDense {
    noisyProduct(input) {
      return this.map.product(input, this.kernelMean.read(), this.bias.read());
    }
  }
  expectClose(modelOf(Noiseless).predict(tf.tensor(x)), [3, 3, 3]);
});

test('a subclass of MCDropout trains with its own noise', () => {
  class Tripled extends bayes.MCDropout {
    sampleNoise(count) {
      return new Float32Array(count).fill(3);
    }
  }
  const y = new Tripled({rate: 0.5}).apply(tf.ones([2, 2]), {training: true});
  expect(Array.from(y.dataSync())).toEqual([3, 3, 3, 3]);
});
