import * as tf from '@tensorflow/tfjs';
import * as bayes from 'tfjs-bayes';
import {onWasm} from '../support/backends';
import {expectClose} from '../support/close';
import {posterior, weightsOf} from '../support/models';

onWasm();

describe.each(['reparamDense', 'flipoutDense', 'localReparamDense'])(
  'linear regression by %s',
  (name) => {
    /** Unit noise and a unit prior. Returns the posterior's means, then its standard deviations. */
    async function regress(x, y) {
      const args = {
        inputShape: [x[0].length],
        units: 1,
        useBias: false,
        ...posterior(0, 0.2),
        seed: 1,
      };
      const model = tf.sequential({layers: [bayes.layers[name](args)]});
      model.compile({
        optimizer: tf.train.adam(),
        loss: (a, b) => tf.squaredDifference(a, b).mul(0.5),
      });
      const callbacks = bayes.callbacks.learningRateSchedule((step) => 0.1 / (1 + step / 20));
      const batch = {xs: x, ys: y};
      await bayes.fitDataset(model, [batch], {
        numExamples: x.length,
        batchesPerEpoch: 1500,
        callbacks,
        seed: 2,
      });
      const [means, rhos] = weightsOf(model);
      return [means, rhos.map((rho) => Math.log1p(Math.exp(rho)))];
    }

    test('x = y = [1, 2] gives mean 5/6 and standard deviation 1/√6', async () => {
      expectClose(await regress([[1], [2]], [1, 2]), [0.8333, 0.4082], {absolute: 0.04});
    });

    test('orthogonal features give the exact posterior of each weight', async () => {
      // XᵀX = diag(4, 36) and Xᵀy = (4, 18).
      const x = [
        [1, 3],
        [1, -3],
        [-1, 3],
        [-1, -3],
      ];
      const exact = [4 / 5, 18 / 37, 5 ** -0.5, 37 ** -0.5];
      expectClose(await regress(x, [3, 0, 1, -2]), exact, {absolute: 0.01, relative: 0.07});
    });
  },
);

test("concrete dropout's rate rises from 0.1 on few rows, and falls with more", async () => {
  const rateAfter = async (rows) => {
    const rng = new bayes.Rng(3);
    const x = rng.normals(rows);
    const y = x.map((value) => 2 * value + rng.normal());
    const kernelInitializer = tf.initializers.heNormal({seed: 1});
    const layer = bayes.layers.concreteDropout({seed: 1});
    const model = tf.sequential({
      layers: [
        tf.layers.dense({inputShape: [1], units: 32, activation: 'relu', kernelInitializer}),
        layer,
        bayes.layers.gaussianHead({dimensions: 1, seed: 2}),
      ],
    });
    model.compile({optimizer: tf.train.adam(0.03), loss: bayes.losses.gaussianNll});
    await bayes.fit(model, x, y, {epochs: 400 / Math.ceil(rows / 100), batchSize: 100, seed: 4});
    return layer.rate;
  };
  const [few, some, many] = [await rateAfter(20), await rateAfter(200), await rateAfter(5000)];
  expect(few).toBeGreaterThan(0.25);
  expect(some).toBeLessThan(few - 0.05);
  expect(many).toBeLessThan(some / 2);
});
