// This fails if tf.js changes the private state of its Adam.
import * as tf from '@tensorflow/tfjs';
import {routeAdam} from '../../src/tfjs/optimizer/adam';
import '../support/backends';
import {expectClose} from '../support/close';

test("a route is given Adam's state, and leaves it as tf.js's own step would", async () => {
  const train = async () => {
    const [weights, optimizer] = [tf.variable(tf.tensor([1, -2])), tf.train.adam(0.1, 0.8, 0.9)];
    for (let step = 0; step < 4; step++) optimizer.minimize(() => tf.sum(tf.square(weights)));
    const state = (await optimizer.getWeights()).map(({tensor}) => tensor);
    return [weights, ...state].map((tensor) => tensor.arraySync());
  };
  const expected = await train();
  const run = jest.fn(
    ({weights, first, second, gradient}, {beta1, beta2, rate, correction, epsilon}) => {
      const m = first.mul(beta1).add(gradient.mul(1 - beta1));
      const v = second.mul(beta2).add(gradient.square().mul(1 - beta2));
      return [weights.sub(m.mul(rate).div(v.mul(correction).sqrt().add(epsilon))), m, v];
    },
  );
  routeAdam({takes: () => true, run});
  expectClose(await train(), expected);
  // tf.js takes the first step, which makes the moments.
  expect(run).toHaveBeenCalledTimes(3);
});
