import * as tf from '@tensorflow/tfjs';
import * as bayes from 'tfjs-bayes';
import {onEachBackend} from '../support/backends';
import {expectClose} from '../support/close';
import {normalTensor, weightsOf} from '../support/models';

const train = {training: true};

onEachBackend(() => {
  // The batch has mean 10 and standard deviation 4; the moving statistics start at 0 and 1.
  const batch = () => tf.tensor([[6], [14]]);
  const renorm = (args) => bayes.layers.batchRenorm({epsilon: 1e-9, ...args});

  test('within its limits, training gives what inference would', () => {
    expectClose(renorm({rMax: 5, dMax: 20}).apply(batch(), train), [6, 14]);
  });

  test('r and d are clipped', () => {
    expectClose(renorm({rMax: 3, dMax: 5}).apply(batch(), train), [5 - 3, 5 + 3]);
  });

  test('the moving statistics follow the batch by 1 − momentum, and serve inference', () => {
    const layer = renorm({momentum: 0.8});
    layer.apply(batch(), train);
    expectClose(weightsOf(layer), [1, 0, 2, 4]);
    expectClose(layer.apply(batch()), [2, 6]);
    expectClose(weightsOf(layer), [1, 0, 2, 4]);
  });

  test('the limits open on schedule, which a copy resumes', () => {
    let layer = renorm({momentum: 1 - 1e-9, schedule: {start: 1, rMaxAt: 5, dMaxAt: 3}});
    for (const [r, d] of [
      [1, 0],
      [1, 0],
      [1.5, 2.5],
      [2, 5],
      [2.5, 5],
      [3, 5],
      [3, 5],
    ]) {
      expectClose(layer.apply(batch(), train), [d - r, d + r]);
      layer = new bayes.BatchRenorm(layer.getConfig());
    }
  });

  test("r and d are constants to the gradient, which is r times batch normalization's", () => {
    const [x, dy] = [normalTensor([8, 3]).mul(10), normalTensor([8, 3], 1)];
    const gradient = (layer) => (
      layer.apply(x),
      tf.grad((input) => layer.apply(input, train))(x, dy)
    );
    const stock = gradient(tf.layers.batchNormalization({epsilon: 1e-9}));
    expectClose(gradient(renorm({rMax: 2})), stock.mul(2));
  });

  test('on any axis, with closed limits, it is batch normalization', () => {
    const x = normalTensor([4, 3, 5, 2]);
    const args = {axis: 1, center: false};
    const {mean, variance} = tf.moments(x, [0, 2, 3], true);
    const expected = x.sub(mean).div(variance.add(1e-3).sqrt());
    expectClose(bayes.layers.batchRenorm({...args, rMax: 1, dMax: 0}).apply(x, train), expected);
  });

  test('from freezeAt the statistics are constants, in a copy too, while γ and β still learn', () => {
    const schedule = {start: 1, rMaxAt: 1, dMaxAt: 1, freezeAt: 1};
    const first = renorm({momentum: 0.8, schedule});
    expectClose(first.apply(batch(), train), [-1, 1]);
    const copy = new bayes.BatchRenorm(first.getConfig());
    copy.apply(batch());
    copy.setWeights(first.getWeights());
    for (const layer of [first, copy]) {
      // The moving mean is 2, and the moving standard deviation too.
      expectClose(layer.apply(batch(), train), [2, 6]);
      expectClose(tf.grad((x) => layer.apply(x, train))(batch()), [0.5, 0.5]);
      const variables = layer.trainableWeights.map((weight) => weight.read());
      const {grads} = tf.variableGrads(() => layer.apply(batch(), train).sum(), variables);
      expectClose(tf.concat(variables.map(({name}) => grads[name])), [8, 2]);
      expectClose(weightsOf(layer), [1, 0, 2, 4]);
    }
  });

  test('a frozen layer keeps its statistics and uses them', () => {
    const layer = renorm({trainable: false});
    expectClose(layer.apply(batch(), train), [6, 14]);
    expectClose(weightsOf(layer), [1, 0, 0, 1]);
  });
});
